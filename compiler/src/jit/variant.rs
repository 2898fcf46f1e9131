//! One compilation of a kernel, from its facts to machine code.

use std::fmt::Write;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use heddle_back::{Code, Target};
use heddle_ir::abi::NdRange;
use heddle_opt::kernel::explain::{self, Explanation};
use heddle_opt::kernel::{
    self, ArgumentFact, Candidate, Compiled, Facts, Kept, Machine, Request, Summary,
};

use crate::profile::{self, Record};
use crate::{Argument, Backend, Kernel, LaunchError, Settings};

/// How many launches the first code for a kernel is planned for.
const EXPECTED_LAUNCHES: f64 = 16.0;

/// The settings that decide what code is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recipe {
    target: Target,
    /// As [`Settings::avx512`], once the CPU and the other settings have had their say.
    wide: Option<bool>,
    lanes: Option<u8>,
    threads: usize,
    seed: Option<u64>,
    perf: bool,
    check: bool,
    pub tune: bool,
    pub always_hot: bool,
}

/// What a trial asks for. The default leaves all to the cost model.
#[derive(Default)]
pub struct Wish {
    /// Whether to use AVX-512.
    pub wide: Option<bool>,
    /// As in [`Request`].
    pub choices: Vec<Candidate>,
}

pub fn is_wide(summary: &Summary) -> bool {
    summary.machine.register_lanes == Target::Avx512.register_lanes()
}

impl Recipe {
    pub fn new(settings: &Settings) -> Self {
        let target = match settings.backend {
            Some(Backend::Cranelift) => Target::Cranelift,
            _ => Target::best(),
        };
        // A width that the target lacks becomes the nearest that it has.
        let narrowest = target.register_lanes();
        let lanes = settings
            .lanes
            .map(|lanes| if 2 * lanes < narrowest.max(5) { 1 } else { lanes.max(narrowest) });
        let can_widen = target == Target::Avx2
            && Target::Avx512.is_available()
            && lanes != Some(narrowest)
            && !settings.check;
        let drawn = settings.plan_seed.map(|seed| seed % 2 == 1);
        let wide = settings.avx512.or(lanes.map(|lanes| lanes > 1)).or(drawn);
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        let threads = settings.threads.unwrap_or_else(|| *CORES);
        Self {
            target,
            wide: if can_widen { wide } else { Some(false) },
            lanes,
            threads,
            seed: settings.plan_seed,
            perf: settings.perf,
            check: settings.check,
            tune: settings.tune,
            always_hot: settings.always_hot,
        }
    }

    /// Whether there are two sizes of register to choose from.
    pub fn has_two_machines(self) -> bool {
        self.wide.is_none()
    }

    fn request(self, items: f64, wish: Wish) -> Request {
        let machine = |target: Target| Machine {
            register_lanes: target.register_lanes(),
            registers: target.vector_registers() as u8,
            threads: self.threads as u64,
        };
        let wide = self.wide.or(wish.wide);
        let items = match (self.check, self.tune) {
            // No plan is worth a search, and the first runs the work-items in order.
            (true, _) => 1.0,
            (_, true) => items * EXPECTED_LAUNCHES,
            _ => f64::INFINITY,
        };
        Request {
            machine: machine(self.target),
            wider: (wide != Some(false)).then(|| machine(Target::Avx512)),
            prefers_wider: wide == Some(true),
            lanes: self.lanes,
            items,
            choices: wish.choices,
            seed: self.seed,
        }
    }

    fn vectorize(
        self,
        kernel: &Kernel,
        facts: &Facts,
        items: f64,
        wish: Wish,
    ) -> Result<Compiled, LaunchError> {
        let request = self.request(items, wish);
        kernel::compile(kernel.module(), kernel.info(), kernel.global_addresses(), facts, &request)
            .map_err(|error| LaunchError::Resources(error.to_string()))
    }

    fn emit(
        self,
        kernel: &Kernel,
        compiled: Compiled,
        disassemble: bool,
    ) -> Result<Code, LaunchError> {
        let perf_name = self.perf.then(|| kernel.info().name.clone());
        let options = heddle_back::Options { disassemble, perf_name, ..Default::default() };
        let target = if is_wide(&compiled.summary) { Target::Avx512 } else { self.target };
        heddle_back::compile(compiled.functions, compiled.entry, target, &options)
            .map_err(|error| LaunchError::Resources(error.to_string()))
    }
}

pub struct Variant {
    pub code: Code,
    pub summary: Summary,
    pub compile_time: Duration,
}

/// The caller's own stack may be a fiber's, whose end nobody knows.
fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(8 << 20, work)
}

impl Variant {
    /// `items` are those of the launch that asks for it.
    pub fn compile(
        kernel: &Kernel,
        facts: &Facts,
        recipe: Recipe,
        items: f64,
        wish: Wish,
    ) -> Result<Self, LaunchError> {
        with_stack(|| {
            let start = Instant::now();
            let compiled = recipe.vectorize(kernel, facts, items, wish)?;
            let (summary, vectorized) = (compiled.summary.clone(), start.elapsed());
            log::trace!("{}", text(&compiled));
            let code = recipe.emit(kernel, compiled, log::log_enabled!(log::Level::Trace))?;
            log::trace!("{}", code.disassembly().unwrap_or_default());
            let compile_time = start.elapsed();
            let (name, nanos) = (&kernel.info().name, compile_time.as_nanos() as u64);
            profile::add(|| Record::Compile { kernel: name, nanos });
            log::info!(
                "compiled {} in {compile_time:.1?} ({vectorized:.1?} before the back end), to {} bytes{}: {}",
                kernel.info().name,
                code.range().len(),
                if is_wide(&summary) { " with AVX-512" } else { "" },
                summary
                    .decisions
                    .iter()
                    .map(|it| it.chosen.plan.to_string())
                    .collect::<Vec<String>>()
                    .join("; "),
            );
            Ok(Self { code, summary, compile_time })
        })
    }
}

/// What a launch would be compiled to.
pub struct Report {
    pub summary: Summary,
    /// The vectorized functions, after comments that give the decisions.
    pub vector_ir: String,
    /// From [`Stage::Assembly`] on.
    pub assembly: String,
    pub spilled_bytes: usize,
    /// At [`Stage::Explanation`].
    pub explanation: Explanation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    VectorIr,
    Assembly,
    Explanation,
}

/// Compiles for a launch up to `stage`, with the plans that the cost model holds to be the fastest.
pub fn report(
    kernel: &Kernel,
    range: NdRange,
    arguments: &[Argument],
    unknown: &[usize],
    settings: &Settings,
    stage: Stage,
) -> Result<Report, LaunchError> {
    let recipe = Recipe { tune: false, ..Recipe::new(settings) };
    let mut facts = super::facts::of(kernel, &range, range.local, arguments);
    unknown.iter().for_each(|&index| facts.arguments[index] = ArgumentFact::Unknown);
    with_stack(|| {
        let (compiled, explanation) = if stage == Stage::Explanation {
            let (addresses, request) =
                (kernel.global_addresses(), recipe.request(1.0, Wish::default()));
            explain::compile(kernel.module(), kernel.info(), addresses, &facts, &request)
                .map_err(|error| LaunchError::Resources(error.to_string()))?
        } else {
            (recipe.vectorize(kernel, &facts, 1.0, Wish::default())?, Explanation::default())
        };
        let (summary, vector_ir) = (compiled.summary.clone(), text(&compiled));
        let code =
            (stage != Stage::VectorIr).then(|| recipe.emit(kernel, compiled, true)).transpose()?;
        let assembly = code.as_ref().and_then(Code::disassembly).unwrap_or_default().to_owned();
        Ok(Report {
            summary,
            vector_ir,
            assembly,
            spilled_bytes: code.map_or(0, |code| code.spilled_bytes()),
            explanation,
        })
    })
}

fn text(compiled: &Compiled) -> String {
    let Summary { decisions, regions, kept: Kept { recomputed, group_slots, item_slots }, .. } =
        &compiled.summary;
    let mut text = String::new();
    // Writing to a string cannot fail.
    if *regions > 1 {
        let _ = writeln!(
            text,
            "; {regions} regions; across barriers: {recomputed} recomputed, {group_slots} per group, {item_slots} per work-item"
        );
    }
    for decision in decisions {
        let _ = writeln!(text, "; region {}: {}", decision.site.region, decision.chosen.plan);
    }
    for function in compiled.functions.values() {
        let _ = write!(text, "{function}");
    }
    text
}
