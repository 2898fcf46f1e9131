//! What `heddle explain` says, in the shape of its JSON. Tools rely on these names and words, which
//! `docs/command.md` lists.

use std::collections::{BTreeMap, BTreeSet};

use heddle_compiler::Report;
use heddle_compiler::ir::{Loc, Module};
use heddle_compiler::opt::explain::{Class, Explanation, Form, LineCost, SweepNotes};
use heddle_compiler::opt::plan::{Candidate, Decision, Order};
use heddle_compiler::opt::regions::keep::Kept;
use serde::Serialize;

use super::advice::advice;
use crate::capture::Seen;
use crate::launch::Launch;

#[derive(Serialize)]
pub struct Document {
    pub kernels: Vec<Kernel>,
}

#[derive(Serialize)]
pub struct Kernel {
    pub name: String,
    pub backend: &'static str,
    pub global: Vec<u64>,
    pub local: Vec<u64>,
    /// The integers.
    pub arguments: Vec<Argument>,
    pub notes: Vec<Note>,
    pub regions: Vec<Region>,
    pub across_barriers: AcrossBarriers,
    pub spilled_bytes: usize,
    pub classes: Vec<Share>,
    /// The costliest first.
    pub costs: Vec<Cost>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub captured: Option<Seen>,
}

#[derive(Serialize)]
pub struct Cost {
    pub file: String,
    pub line: u32,
    pub share: f64,
    pub advice: Option<String>,
}

#[derive(Serialize)]
pub struct Argument {
    pub name: String,
    pub value: Option<i128>,
}

#[derive(Clone, Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Note {
    pub file: String,
    pub line: u32,
    pub column: u32,
    #[serde(flatten)]
    pub finding: Finding,
}

#[derive(Clone, Serialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Finding {
    Variable { name: String, class: &'static str, value: String },
    Branch { divergent: bool },
    Loop { divergent: bool },
    Load { forms: Vec<&'static str> },
    Store { forms: Vec<&'static str> },
    Atomic,
}

/// A region has an entry for each loop over the work-items that it became.
#[derive(Serialize)]
pub struct Region {
    pub number: usize,
    /// By file, the lines on which it accesses memory.
    pub lines: BTreeMap<String, BTreeSet<u32>>,
    pub plan: Plan,
    pub reason: &'static str,
    /// The cheapest first.
    pub candidates: Vec<Plan>,
}

#[derive(Serialize)]
pub struct Plan {
    pub lanes: u8,
    pub rows: u8,
    pub along: &'static str,
    pub regular_tiles_apart: bool,
    pub cycles: f64,
    pub text: String,
}

#[derive(Serialize)]
pub struct AcrossBarriers {
    pub recomputed: usize,
    pub per_group: usize,
    pub per_work_item: usize,
}

#[derive(Serialize)]
pub struct Share {
    pub class: &'static str,
    pub values: usize,
}

impl Kernel {
    pub fn new(launch: &Launch, report: Report) -> Self {
        let (module, dims) = (launch.kernel.module(), launch.range.dims as usize);
        let Report { summary, explanation, spilled_bytes, .. } = report;
        let Kept { recomputed, group_slots, item_slots } = summary.kept;
        let sweeps = summary.decisions.iter().zip(&explanation.sweeps);
        let shares = Class::NAMES.into_iter().zip(explanation.classes);
        let argument = |(name, value)| Argument { name, value };
        let cost = |LineCost { file, line, share, cause }: &LineCost| Cost {
            file: module.files[*file as usize].name.clone(),
            line: *line,
            share: *share,
            advice: cause.as_ref().map(advice),
        };
        Self {
            name: launch.kernel.info().name.clone(),
            backend: launch.settings.backend_in_use().name(),
            global: launch.range.global[..dims].into(),
            local: launch.range.local[..dims].into(),
            arguments: launch.integers.iter().cloned().map(argument).collect(),
            notes: notes(module, &explanation),
            regions: sweeps.map(|(decision, notes)| Region::new(launch, decision, notes)).collect(),
            across_barriers: AcrossBarriers {
                recomputed,
                per_group: group_slots,
                per_work_item: item_slots,
            },
            spilled_bytes,
            classes: shares.map(|(class, values)| Share { class, values }).collect(),
            costs: explanation.costs.iter().map(cost).collect(),
            captured: launch.captured.clone(),
        }
    }
}

fn notes(module: &Module, found: &Explanation) -> Vec<Note> {
    let variables = found.variables.iter().map(|(loc, name, class)| {
        let (name, value) = (name.clone(), formula(*class));
        (*loc, Finding::Variable { name, class: Class::NAMES[class.index()], value })
    });
    let branches = found.branches.iter().map(|(&loc, branch)| match branch.repeats {
        true => (loc, Finding::Loop { divergent: branch.divergent }),
        false => (loc, Finding::Branch { divergent: branch.divergent }),
    });
    let words = |forms: &BTreeSet<Form>, stores| forms.iter().map(|&it| word(it, stores)).collect();
    let loads =
        found.loads.iter().map(|(&loc, it)| (loc, Finding::Load { forms: words(it, false) }));
    let stores =
        found.stores.iter().map(|(&loc, it)| (loc, Finding::Store { forms: words(it, true) }));
    let atomics = found.atomics.iter().map(|&loc| (loc, Finding::Atomic));
    let place = |(loc, finding): (Loc, Finding)| {
        let at = module.position(loc)?;
        let file = module.files[at.file as usize].name.clone();
        Some(Note { file, line: at.line, column: at.column, finding })
    };
    let all = variables.chain(branches).chain(loads).chain(stores).chain(atomics);
    // All that a macro expands to lies at one place, so notes may repeat.
    all.filter_map(place).collect::<BTreeSet<Note>>().into_iter().collect()
}

fn formula(class: Class) -> String {
    let times_id = |factor: i64| match factor {
        1 => "id".to_owned(),
        -1 => "-id".to_owned(),
        _ => format!("{factor}*id"),
    };
    match class {
        Class::ConstantAffine(factor, 0) => times_id(factor),
        Class::ConstantAffine(factor, start) => {
            let sign = if start < 0 { '-' } else { '+' };
            format!("{} {sign} {}", times_id(factor), start.unsigned_abs())
        }
        Class::Affine(factor) => format!("{} + uniform", times_id(factor)),
        _ => Class::NAMES[class.index()].to_owned(),
    }
}

fn word(form: Form, stores: bool) -> &'static str {
    match (form, stores) {
        (Form::Scalar, _) => "scalar",
        (Form::Shared, false) => "broadcast",
        (Form::Shared, true) => "single",
        (Form::Vector, _) => "vector",
        (Form::MaskedVector, _) => "masked vector",
        (Form::Interleaved, _) => "interleaved",
        (Form::Strided, _) => "strided",
        (Form::Scattered, false) => "gather",
        (Form::Scattered, true) => "scatter",
    }
}

impl Region {
    fn new(launch: &Launch, decision: &Decision, notes: &SweepNotes) -> Self {
        let (module, mut lines) = (launch.kernel.module(), BTreeMap::<_, BTreeSet<_>>::new());
        for at in notes.places.iter().filter_map(|&loc| module.position(loc)) {
            lines.entry(module.files[at.file as usize].name.clone()).or_default().insert(at.line);
        }
        let reason = if notes.waits {
            "a loop may wait for another work-item, which in lock-step would never come"
        } else if launch.settings.lanes.is_some() {
            "the width was asked for"
        } else if decision.candidates.iter().all(|candidate| candidate.plan.tile.lanes == 1) {
            "a vector's private memory would be too large"
        } else {
            "it has the lowest estimate"
        };
        let candidates = decision.candidates.iter().map(Plan::new).collect();
        Self {
            number: decision.key.region,
            lines,
            plan: Plan::new(&decision.chosen),
            reason,
            candidates,
        }
    }
}

impl Plan {
    fn new(&Candidate { plan, cycles, .. }: &Candidate) -> Self {
        let along = match plan.order {
            Order::Rows => "dimension 0",
            Order::Columns => "dimension 1",
            Order::Linear => "linear id",
        };
        let (lanes, rows, text) = (plan.tile.lanes, plan.tile.rows, plan.to_string());
        Self { lanes, rows, along, regular_tiles_apart: plan.split, cycles, text }
    }
}
