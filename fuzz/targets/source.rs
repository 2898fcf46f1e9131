//! The preprocessor, parser and checker: any bytes give a log or IR that verifies.
#![no_main]

use heddle_compiler::front::Source;
use heddle_compiler::{Annotations, Program, UnitSource, ir};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The length picks the language version, so that a source file is a seed as it stands.
    let options = ["", "-cl-std=CL3.0"][bytes.len() % 2];
    // Each `#include` is kept to the embedded header, away from the machine's files.
    if bytes.windows(2).any(|pair| matches!(pair, b"\"/" | b"</" | b"./")) {
        return;
    }
    let header = Source { name: "header.h", bytes };
    let unit = UnitSource::OpenClC { source: Source { name: "<fuzz>", bytes }, headers: &[header] };
    match Program::compile(unit, options, Annotations::Drop) {
        Ok(object) => {
            let _ = object.log().to_string();
            if let Ok(program) = object.to_executable() {
                ir::verify::module(program.module().expect("it is an executable")).unwrap();
            }
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
