//! The loader of program binaries.
#![no_main]

use heddle_compiler::{Annotations, Program};

/// Where the checksum lies, after the magic and the version.
const CHECKSUM: std::ops::Range<usize> = 12..16;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Program::from_binary(bytes, Annotations::Drop);
    // With a right checksum, the damage reaches the decoder.
    if let Some(payload) = bytes.get(CHECKSUM.end..) {
        let mut mended = bytes.to_vec();
        mended[CHECKSUM].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
        if let Ok(program) = Program::from_binary(&mended, Annotations::Drop) {
            Program::from_binary(&program.binary(), Annotations::Drop).unwrap();
        }
    }
});
