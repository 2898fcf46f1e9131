//! One compilation of a kernel, in executable memory.

use std::ops::Range;
use std::time::{Duration, Instant};

use heddle_compiler::Compiled;
use heddle_compiler::opt::facts::Facts;
use heddle_compiler::opt::pipeline::Summary;
use heddle_os::CodePages;
use heddle_os::stack::on_large_stack;

use super::code_settings::{CodeSettings, Overrides};
use crate::profile::{self, Record};
use crate::{Error, Kernel};

pub struct Variant {
    pages: CodePages,
    /// Offsets into the pages.
    instructions: Range<usize>,
    entry: usize,
    pub stack_bytes: usize,
    pub summary: Summary,
    pub compile_time: Duration,
}

impl Variant {
    /// `items` are those of the launch that asks for it.
    pub fn compile(
        kernel: &Kernel,
        facts: &Facts,
        settings: CodeSettings,
        items: f64,
        overrides: Overrides,
    ) -> Result<Self, Error> {
        // The caller's own stack may be a fiber's, whose end nobody knows.
        on_large_stack(|| {
            let (start, name) = (Instant::now(), &kernel.info().name);
            let input = kernel.input(kernel.global_addresses(), facts);
            let Compiled { code, summary } =
                heddle_compiler::compile(input, &settings.request(items, overrides))?;
            let pages = CodePages::new(&code.image).map_err(|error| {
                Error::Resources(format!("no memory for generated code: {error}"))
            })?;
            if settings.perf
                && let Err(error) = pages.name_for_perf(code.text, name)
            {
                log::warn!("cannot write the map for perf: {error}");
            }
            let variant = Self {
                pages,
                instructions: code.text..code.image.len(),
                entry: code.entry,
                stack_bytes: code.stack_bytes,
                summary,
                compile_time: start.elapsed(),
            };
            variant.announce(name);
            Ok(variant)
        })
    }

    fn announce(&self, kernel: &str) {
        profile::add(|| Record::Compile { kernel, nanos: self.compile_time.as_nanos() as u64 });
        let plans = self.summary.decisions.iter().map(|it| it.chosen.plan.to_string());
        log::info!(
            "compiled {kernel} in {:.1?}, to {} bytes{}: {}",
            self.compile_time,
            self.instructions.len(),
            if self.summary.target.has_avx512() { " with AVX-512" } else { "" },
            plans.collect::<Vec<String>>().join("; "),
        );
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
