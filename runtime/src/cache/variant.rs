//! One compilation of a kernel, in executable memory.

use std::ops::Range;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use heddle_compiler::opt::facts::{Facts, Input};
use heddle_compiler::opt::pipeline::Summary;
use heddle_compiler::opt::plan::{Decision, Request};
use heddle_compiler::{Compiled, Places};
use heddle_os::debugger::Registration;
use heddle_os::stack::on_large_stack;
use heddle_os::{CodePages, KernelFloatState};
use serde::{Deserialize, Serialize};

use super::tuner::is_hurried;
use crate::profile::{self, Event, KernelName, Purpose};
use crate::{Error, ErrorKind, Kernel};

#[derive(Serialize, Deserialize)]
pub struct Variant {
    /// It comes before the pages, so that a debugger forgets the code while that still exists.
    #[serde(skip)]
    pub(super) registration: OnceLock<Registration>,
    #[serde(with = "pages")]
    pub(super) pages: CodePages,
    pub(super) places: Places,
    /// Offsets into the pages.
    instructions: Range<usize>,
    entry: usize,
    pub stack_bytes: usize,
    pub is_bound_to_process: bool,
    pub summary: Summary,
    pub compile_time: Duration,
    purpose: Purpose,
}

impl Variant {
    pub fn compile(
        kernel: &Kernel,
        facts: &Facts,
        request: &Request,
        purpose: Purpose,
    ) -> Result<Self, Error> {
        let _state = KernelFloatState::enter();
        // The caller's own stack may be a fiber's, whose end nobody knows.
        on_large_stack(|| {
            let start = Instant::now();
            let input = kernel.input(&kernel.globals().offsets, facts);
            let for_stepping = kernel.steppable().and_then(|steppable| {
                let input = Input { module: &steppable.module, kernel: &steppable.kernel, ..input };
                let compiled = heddle_compiler::compile(input, request);
                compiled.inspect_err(|error| kernel.cannot_be_stepped(error)).ok()
            });
            let Compiled { code, summary } = match for_stepping {
                Some(compiled) => compiled,
                None => heddle_compiler::compile(input, request)?,
            };
            let pages = CodePages::new(&code.image).map_err(|error| {
                ErrorKind::Resources.because(format!("no memory for generated code: {error}"))
            })?;
            let variant = Self {
                registration: OnceLock::new(),
                pages,
                places: code.places,
                instructions: code.text..code.image.len(),
                entry: code.entry,
                stack_bytes: code.stack_bytes,
                is_bound_to_process: code.is_bound_to_process,
                summary,
                compile_time: start.elapsed(),
                purpose,
            };
            let (name, time) = (&kernel.info().name, variant.compile_time);
            profile::add(time, || Event::Compile { kernel: KernelName::of(kernel), purpose });
            log::info!("compiled {name} in {time:.1?}, to {variant}");
            Ok(variant)
        })
    }

    /// For the profile. `is_forced` tells that the settings left no choice of width.
    pub fn describe(&self, is_forced: bool) -> profile::Code {
        let decisions = &self.summary.decisions;
        let lanes = decisions.iter().map(|it| it.chosen.plan.tile.lanes).fold(1, u8::max);
        let longest = decisions.iter().max_by(|a, b| a.cycles().total_cmp(&b.cycles()));
        let has_no_vectors = |it: &Decision| {
            it.is_complete && it.candidates.iter().all(|it| it.plan.tile.lanes == 1)
        };
        let reason = match self.purpose {
            _ if self.is_steppable() => "it was built for stepping",
            Purpose::Quick => "its launches were too short to repay optimizing",
            _ if is_forced => "the width was asked for",
            Purpose::Trial => "it was tried against other plans, on real launches",
            _ if longest.is_some_and(has_no_vectors) => {
                "no vector can run it; `heddle explain` says why"
            }
            _ if is_hurried(&self.summary) => "faster plans would have taken too long to compile",
            Purpose::Specialized => "it has the lowest estimate for the values that recur",
            Purpose::Needed | Purpose::Better => "it has the lowest estimate",
        };
        let plan = longest.map(|it| it.chosen.plan.to_string()).unwrap_or_default();
        profile::Code { lanes, plan, reason: reason.into() }
    }

    /// Those of the instructions, in the pages.
    pub(super) fn offsets(&self) -> Range<usize> {
        self.instructions.clone()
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
