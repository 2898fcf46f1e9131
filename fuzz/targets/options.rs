//! The option parser, and the macros that it hands to the preprocessor.
#![no_main]

use heddle_compiler::front::{Options, Source};
use heddle_compiler::{Annotations, Program};

const SOURCE: &[u8] = b"#if A\n#endif\nkernel void k(global float *p) { *p = B(1.5) / C; }";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = Options::parse_link(text).map_err(|error| error.to_string());
    let _ =
        Program::build(Source { name: "<fuzz>", bytes: SOURCE }.into(), text, Annotations::Drop)
            .map_err(|error| error.to_string());
});
