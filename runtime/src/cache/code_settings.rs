//! What the settings and this CPU ask of the compiler.

use std::collections::BTreeMap;

use heddle_compiler::opt::plan::{Candidate, Request};
use heddle_compiler::opt::regions::LoopKey;
use heddle_compiler::target::{Convention, InstructionSet, Target};
use heddle_os::HAS_WINDOWS_CONVENTION;

use crate::{FirstCode, Kernel, PerfNames, Settings, device};

/// How many launches the first code for a kernel is planned for.
const EXPECTED_LAUNCHES: f64 = 16.0;
/// A kernel of at least this many operations is worth quick code for a launch that has only one
/// work-item for each so many of them, and no more than so many in all.
const LARGE_KERNEL: usize = 2_000;
const OPERATIONS_PER_ITEM: f64 = 80.0;
const TINY_LAUNCH: f64 = 256.0;

/// The settings that decide what code is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CodeSettings {
    pub target: Target,
    /// The target with larger registers, if the CPU has one and it may be used.
    wider: Option<Target>,
    /// It must be, for the kernels that can.
    forces_wider: bool,
    lanes: Option<u8>,
    pub threads: usize,
    seed: Option<u64>,
    check: bool,
    pub perf: Option<PerfNames>,
    /// Code has frame pointers, and debuggers are told of it.
    pub is_for_debugger: bool,
    pub tune: bool,
    pub always_hot: bool,
    pub always_general: bool,
    always_quick: bool,
    pub uses_disk: bool,
}

/// How much time the compiler may take.
#[derive(Clone, Copy)]
pub enum Effort {
    /// As little as it can.
    Quick,
    /// What pays for a few launches of so many work-items.
    For(f64),
    Full,
}

/// What a trial prescribes. The default leaves all to the cost model.
#[derive(Default)]
pub struct Overrides {
    pub target: Option<Target>,
    pub plans: BTreeMap<LoopKey, Candidate>,
}

impl CodeSettings {
    pub fn new(settings: &Settings, kernel: &Kernel) -> Self {
        let usual = Self::for_speed(settings);
        if !kernel.is_steppable() {
            return Self {
                is_for_debugger: kernel.is_for_debugger() || settings.check_stops,
                ..usual
            };
        }
        Self {
            // Only Cranelift takes stops.
            target: Target::host_baseline(),
            wider: None,
            forces_wider: false,
            lanes: Some(1),
            is_for_debugger: true,
            tune: false,
            uses_disk: false,
            ..usual
        }
    }

    /// Whatever a kernel was built with.
    pub fn for_speed(settings: &Settings) -> Self {
        let target = settings.target();
        let lanes = settings.lanes.map(|lanes| nearest_width(lanes, target));
        // A forced width or a drawn plan leaves no room for trials, so it settles the registers too.
        let drawn = settings.plan_seed.map(|seed| seed % 2 == 1);
        let wants_wider = settings.avx512.or(lanes.map(|lanes| lanes > 1)).or(drawn);
        let may_widen = target.has_avx2()
            && wants_wider != Some(false)
            && lanes != Some(target.register_lanes())
            && !settings.check;
        let wider = Target::host_with(InstructionSet::Avx512).filter(|_| may_widen);
        Self {
            target,
            wider,
            forces_wider: wider.is_some() && wants_wider == Some(true),
            lanes,
            threads: settings.threads.unwrap_or_else(device::threads),
            seed: settings.plan_seed,
            check: settings.check,
            perf: settings.perf,
            is_for_debugger: false,
            tune: settings.tune,
            always_hot: settings.always_hot,
            always_general: settings.first_code == FirstCode::General,
            always_quick: settings.first_code == FirstCode::Quick,
            uses_disk: settings.cache.is_some(),
        }
    }

    /// The target that is not this one, if there are two to choose from.
    pub fn other_target(self, used: Target) -> Option<Target> {
        let wider = self.wider.filter(|_| !self.forces_wider)?;
        Some(if used == wider { self.target } else { wider })
    }

    /// For code that a launch of so many work-items has to wait for.
    pub fn effort(self, kernel: &Kernel, items: f64) -> Effort {
        let is_prescribed = self.lanes.is_some() || self.seed.is_some();
        let is_tiny = || {
            items <= TINY_LAUNCH
                && kernel.operations() >= LARGE_KERNEL.max((items * OPERATIONS_PER_ITEM) as usize)
        };
        if self.check {
            // No plan is worth a search, and the first runs the work-items in order.
            Effort::For(0.0)
        } else if kernel.is_steppable() {
            Effort::Quick
        } else if !self.tune {
            // This code is the last that such launches get.
            Effort::Full
        } else if self.always_quick || is_tiny() && !is_prescribed {
            Effort::Quick
        } else {
            Effort::For(items)
        }
    }

    pub fn request(self, effort: Effort, overrides: Overrides) -> Request {
        let items = match effort {
            Effort::Quick => 1.0,
            Effort::For(items) => (items * EXPECTED_LAUNCHES).max(1.0),
            Effort::Full => f64::INFINITY,
        };
        let wider = self.wider.filter(|_| overrides.target != Some(self.target));
        Request {
            target: self.target,
            wider,
            prefers_wider: self.forces_wider || wider.is_some() && overrides.target == wider,
            threads: self.threads as u64,
            lanes: self.lanes,
            items,
            quick: matches!(effort, Effort::Quick),
            choices: overrides.plans,
            seed: self.seed,
            frame_pointers: self.is_for_debugger,
            convention: if HAS_WINDOWS_CONVENTION {
                Convention::Windows
            } else {
                Convention::Standard
            },
        }
    }
}

/// A vector has at least the lanes of a register.
fn nearest_width(lanes: u8, target: Target) -> u8 {
    let is_scalar = lanes <= 2 || 2 * lanes < target.register_lanes();
    if is_scalar { 1 } else { lanes.max(target.register_lanes()) }
}
