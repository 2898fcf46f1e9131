//! What the settings and this CPU ask of the compiler.

use std::collections::BTreeMap;

use heddle_compiler::opt::plan::{Candidate, Request};
use heddle_compiler::opt::regions::LoopKey;
use heddle_compiler::target::{InstructionSet, Target};

use crate::{Settings, device};

/// How many launches the first code for a kernel is planned for.
const EXPECTED_LAUNCHES: f64 = 16.0;

/// The settings that decide what code is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeSettings {
    target: Target,
    /// The target with larger registers, if the CPU has one and it may be used.
    wider: Option<Target>,
    /// It must be, for the kernels that can.
    forces_wider: bool,
    lanes: Option<u8>,
    threads: usize,
    seed: Option<u64>,
    check: bool,
    pub perf: bool,
    pub tune: bool,
    pub always_hot: bool,
}

/// What a trial prescribes. The default leaves all to the cost model.
#[derive(Default)]
pub struct Overrides {
    pub target: Option<Target>,
    pub plans: BTreeMap<LoopKey, Candidate>,
}

impl CodeSettings {
    pub fn new(settings: &Settings) -> Self {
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
            tune: settings.tune,
            always_hot: settings.always_hot,
        }
    }

    /// The target that is not this one, if there are two to choose from.
    pub fn other_target(self, used: Target) -> Option<Target> {
        let wider = self.wider.filter(|_| !self.forces_wider)?;
        Some(if used == wider { self.target } else { wider })
    }

    /// `items` are those of the launch that asks for code.
    pub fn request(self, items: f64, overrides: Overrides) -> Request {
        let items = match (self.check, self.tune) {
            // No plan is worth a search, and the first runs the work-items in order.
            (true, _) => 1.0,
            (_, true) => items * EXPECTED_LAUNCHES,
            // This code is the last that the kernel gets.
            _ => f64::INFINITY,
        };
        let wider = self.wider.filter(|_| overrides.target != Some(self.target));
        Request {
            target: self.target,
            wider,
            prefers_wider: self.forces_wider || wider.is_some() && overrides.target == wider,
            threads: self.threads as u64,
            lanes: self.lanes,
            items,
            choices: overrides.plans,
            seed: self.seed,
        }
    }
}

/// A vector has at least the lanes of a register.
fn nearest_width(lanes: u8, target: Target) -> u8 {
    let is_scalar = lanes <= 2 || 2 * lanes < target.register_lanes();
    if is_scalar { 1 } else { lanes.max(target.register_lanes()) }
}
