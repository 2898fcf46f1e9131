//! One compilation of a kernel, in executable memory.

use std::ops::Range;
use std::time::{Duration, Instant};

use heddle_compiler::Compiled;
use heddle_compiler::opt::facts::Facts;
use heddle_compiler::opt::pipeline::Summary;
use heddle_compiler::opt::plan::Request;
use heddle_os::stack::on_large_stack;
use heddle_os::{CodePages, KernelFloatState};
use serde::{Deserialize, Serialize};

use crate::profile::{self, Record};
use crate::{Error, ErrorKind, Kernel};

#[derive(Serialize, Deserialize)]
pub struct Variant {
    #[serde(with = "pages")]
    pages: CodePages,
    /// Offsets into the pages.
    instructions: Range<usize>,
    entry: usize,
    pub stack_bytes: usize,
    pub is_bound_to_process: bool,
    pub summary: Summary,
    pub compile_time: Duration,
}

impl Variant {
    pub fn compile(kernel: &Kernel, facts: &Facts, request: &Request) -> Result<Self, Error> {
        let _state = KernelFloatState::enter();
        // The caller's own stack may be a fiber's, whose end nobody knows.
        on_large_stack(|| {
            let start = Instant::now();
            let input = kernel.input(&kernel.globals().offsets, facts);
            let Compiled { code, summary } = heddle_compiler::compile(input, request)?;
            let pages = CodePages::new(&code.image).map_err(|error| {
                ErrorKind::Resources.because(format!("no memory for generated code: {error}"))
            })?;
            let variant = Self {
                pages,
                instructions: code.text..code.image.len(),
                entry: code.entry,
                stack_bytes: code.stack_bytes,
                is_bound_to_process: code.is_bound_to_process,
                summary,
                compile_time: start.elapsed(),
            };
            let (name, time) = (&kernel.info().name, variant.compile_time);
            profile::add(|| Record::Compile { kernel: name, nanos: time.as_nanos() as u64 });
            log::info!("compiled {name} in {time:.1?}, to {variant}");
            Ok(variant)
        })
    }

    pub fn name_for_perf(&self, kernel: &Kernel) {
        if let Err(error) = self.pages.name_for_perf(self.instructions.start, &kernel.info().name) {
            log::warn!("cannot write the map for perf: {error}");
        }
    }

    /// The function that [`Output`](heddle_compiler::opt::pipeline::Output) describes.
    pub fn entry(&self) -> *const u8 {
        self.pages.as_ptr().wrapping_add(self.entry)
    }

    /// Their addresses.
    pub fn instructions(&self) -> Range<usize> {
        let start = self.pages.as_ptr().addr();
        start + self.instructions.start..start + self.instructions.end
    }
}

impl std::fmt::Display for Variant {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let plans = self.summary.decisions.iter().map(|it| it.chosen.plan.to_string());
        write!(
            f,
            "{} bytes{}: {}",
            self.instructions.len(),
            if self.summary.target.has_avx512() { " with AVX-512" } else { "" },
            plans.collect::<Vec<String>>().join("; "),
        )
    }
}

/// Pages are stored as their bytes.
mod pages {
    use heddle_os::CodePages;
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(pages: &CodePages, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(pages.bytes())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<CodePages, D::Error> {
        CodePages::new(<&[u8]>::deserialize(from)?).map_err(de::Error::custom)
    }
}
