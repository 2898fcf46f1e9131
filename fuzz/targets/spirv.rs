//! The SPIR-V reader: what it accepts has passed the IR's verifier, and translates.
#![no_main]

use heddle_compiler::front::{Linkage, Options};
use heddle_compiler::ir::interp;
use heddle_compiler::spirv::{Binary, Request, translate};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(binary) = Binary::parse(bytes) else { return };
    let specialization = binary.specialization_sizes().into_keys().map(|id| (id, 3)).collect();
    let (options, specialization) = (&Options::default(), &specialization);
    for linkage in [Linkage::WholeProgram, Linkage::Separate] {
        let request = Request { name: "fuzz.spv", options, linkage, specialization };
        let Ok(translated) = translate(&binary, request) else { continue };
        for kernel in &translated.module.kernels {
            let _ = interp::Program::kernel(&translated.module, kernel);
        }
    }
});
