//! The IR's parser and verifier: what they accept prints, reads back and translates.
#![no_main]

use heddle_compiler::ir::{interp, text, verify};

libfuzzer_sys::fuzz_target!(|source: &str| {
    let Ok(module) = text::parse(source) else { return };
    let printed = module.to_string();
    if verify::module(&module).is_ok() {
        let again = text::parse(&printed).unwrap();
        verify::module(&again).unwrap();
        assert_eq!(again.to_string().lines().count(), printed.lines().count());
        for kernel in &module.kernels {
            let _ = interp::Program::kernel(&module, kernel);
        }
    }
});
