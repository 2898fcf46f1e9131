//! Chooses how a region's work-items are run: along which dimension, how many lanes and rows at a
//! time, and whether regular tiles get code of their own.
//!
//! Every candidate gives the same results, so costs decide only speed. Two limits are there for
//! correctness: a region that [may wait](super::waits) gets one lane, and one that joins the work-items
//! of a sub-group gets that sub-group as its tile.

use std::rc::Rc;

use heddle_ir::abi::SUB_GROUP_SIZE;
use heddle_ir::{Op, SubGroupUse, edit};

use super::cost::{
    Estimate, {self},
};
use super::prepare::{Prepared, Preparer, walking_loops};
use super::private::Survey;
use super::waits::may_wait;
use crate::vectorize::{
    Tile, {self},
};

/// The most registers that one value may take, over all rows.
const MAX_REGISTERS: u64 = 8;
/// A tile may not need more operations than this, unless it is a single register wide.
const MAX_CODE: u64 = 24_000;
/// Nor more private memory.
const MAX_PRIVATE: u64 = 16 << 20;
/// The share of tiles in which a guess is taken to fail.
const MISSES: f64 = 0.04;
/// The cycles that it takes to compile one operation on one register.
const COMPILE_CYCLES: f64 = 5000.0;
/// The running time, for each operation, from which a further analysis pays.
const SEARCH_CYCLES: f64 = 40_000.0;
/// Some CPUs pause to power up their larger registers, which fewer work-items do not pay for.
const WIDER_ITEMS: f64 = 16_384.0;
/// The extent of a dimension that only the launch knows.
const LARGE: u64 = (1 << 12) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    /// The 32-bit lanes of a register.
    pub register_lanes: u8,
    pub registers: u8,
    pub threads: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub machine: Machine,
    /// The same with larger registers. It serves where the work-items fill them.
    pub wider: Option<Machine>,
    /// It serves wherever it can.
    pub prefers_wider: bool,
    /// Forces the width: 1, or a multiple of the register's.
    pub lanes: Option<u8>,
    /// How many work-items the code is expected to run, which weighs the time to compile it.
    pub items: f64,
    /// Empty, or the outcome of each decision: a candidate of an earlier request with these facts.
    pub choices: Vec<Candidate>,
    /// Picks among the candidates by this number instead of by cost, so that tests reach them all.
    pub seed: Option<u64>,
}

impl Request {
    /// The machine for a kernel whose loops run over this many work-items in each dimension.
    pub(super) fn machine_for(&self, extent: [Option<u64>; 3], sub_groups: SubGroupUse) -> Machine {
        let suits = |wider: &Machine| {
            let lanes = u64::from(wider.register_lanes);
            let fills = extent[0].is_none_or(|width| width % lanes == 0 || width >= 4 * lanes);
            sub_groups == SubGroupUse::None
                && (self.prefers_wider || fills && self.items >= WIDER_ITEMS)
        };
        self.wider.filter(suits).unwrap_or(self.machine)
    }
}

/// Which ids the lanes and the rows run along.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// Lanes along dimension 0, rows along dimension 1.
    Rows,
    /// Lanes along dimension 1, rows along dimension 0.
    Columns,
    /// Lanes run on from the end of one row into the next.
    Linear,
}

impl Order {
    /// The extents of the coordinates that the loops run over.
    pub fn extent(self, [x, y, z]: [u64; 3]) -> [u64; 3] {
        match self {
            Self::Rows => [x, y, z],
            Self::Columns => [y, x, z],
            Self::Linear => [x * y * z, 1, 1],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    pub order: Order,
    pub tile: Tile,
    /// Whole, regular tiles run unmasked code of their own, and the rest one register at a time.
    pub split: bool,
    pub loops: Loops,
}

/// What becomes of the region's own innermost loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Loops {
    Plain,
    /// Several trips in a row, so that a lane that walks along memory reads it in records.
    Unrolled,
    /// The trips are the lanes, of this many, and work-items run one at a time.
    Vectorized(u8),
}

impl std::fmt::Display for Plan {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Tile { lanes, rows } = self.tile;
        let along = match self.order {
            Order::Rows => "dimension 0",
            Order::Columns => "dimension 1",
            Order::Linear => "the linear id",
        };
        write!(f, "{lanes} lane{} along {along}", if lanes == 1 { "" } else { "s" })?;
        if rows > 1 {
            write!(f, ", {rows} rows")?;
        }
        f.write_str(if self.split { ", regular tiles apart" } else { "" })?;
        match self.loops {
            Loops::Plain => Ok(()),
            Loops::Unrolled => f.write_str(", loops unrolled"),
            Loops::Vectorized(lanes) => write!(f, ", loops vectorized to {lanes} lanes"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Candidate {
    pub plan: Plan,
    /// The estimate for one work-item.
    pub cycles: f64,
    /// The operations to compile, counted once for each register.
    pub code: f64,
}

/// What a decision is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Site {
    pub region: usize,
    /// A guess at how often a work-item runs it.
    pub runs: f64,
}

impl Site {
    pub const ONLY: Self = Self { region: 0, runs: 1.0 };
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub site: Site,
    pub chosen: Candidate,
    /// The fastest first.
    pub candidates: Vec<Candidate>,
}

impl Decision {
    /// The cycles that the chosen plan is expected to take for one work-item, over all its runs.
    pub fn cycles(&self) -> f64 {
        self.chosen.cycles * self.site.runs
    }
}

/// Makes the decision with this number.
pub fn decide(preparer: &mut Preparer, request: &Request, number: usize, site: Site) -> Decision {
    let items = request.items * site.runs;
    if let Some(&chosen) = request.choices.get(number) {
        return Decision { site, chosen, candidates: vec![chosen] };
    }
    let forced = if may_wait(preparer.item, preparer.env) { Some(1) } else { request.lanes };
    let mut planner = Planner {
        register: Tile { lanes: request.machine.register_lanes, rows: 1 },
        size: edit::function_size(preparer.item) as u64,
        private: Survey::new(preparer.item).bytes(preparer.item),
        preparer,
        machine: request.machine,
        items: if request.seed.is_some() { f64::INFINITY } else { items },
        forced,
        found: Vec::new(),
    };
    if planner.preparer.joins_lanes() {
        planner.in_lock_step();
    } else {
        planner.search();
    }
    let mut candidates = planner.found;
    candidates.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
    let total = |candidate: &&Candidate| candidate.cycles + COMPILE_CYCLES * candidate.code / items;
    let drawn = |seed: u64| {
        (seed.wrapping_add(number as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 33) as usize
    };
    let chosen = (request.seed.map(|seed| &candidates[drawn(seed) % candidates.len()]))
        .or_else(|| candidates.iter().min_by(|a, b| total(a).total_cmp(&total(b))));
    Decision { site, chosen: *chosen.expect("some plan always fits"), candidates }
}

struct Planner<'p, 'a, 'm> {
    preparer: &'p mut Preparer<'a, 'm>,
    machine: Machine,
    items: f64,
    forced: Option<u8>,
    /// The tile that fills one register.
    register: Tile,
    size: u64,
    private: u64,
    found: Vec<Candidate>,
}

impl Planner<'_, '_, '_> {
    fn search(&mut self) {
        let [x, y, z] = self.preparer.extent.map(|size| size.unwrap_or(LARGE));
        let short = x < 4 * u64::from(self.register.lanes) && (y > 1 || z > 1);
        let general = self.in_order(Order::Rows);
        if !self.is_worthwhile() {
            return;
        }
        if short && self.preparer.extent.iter().all(Option::is_some) && self.forced != Some(1) {
            self.in_order(Order::Linear);
        }
        if y > 1 && (x < self.register.lanes.into() || cost::has_gathers(&general)) {
            self.in_order(Order::Columns);
        }
    }

    /// The plans in which each tile is a sub-group.
    fn in_lock_step(&mut self) {
        let [x, y, z] = self.preparer.extent.map(|size| size.expect("the local size is known"));
        let tile = Tile { lanes: SUB_GROUP_SIZE, rows: 1 };
        let in_rows = x.is_multiple_of(tile.items()) || y * z == 1;
        let order = if in_rows { Order::Rows } else { Order::Linear };
        let plain = Plan { order, tile, split: false, loops: Loops::Plain };
        let general = self.preparer.prepare(plain);
        let fallback = self.estimate(plain, &general, &[]);
        self.found.push(fallback);
        let yields = self.preparer.has(|op| op == Op::Yield);
        if !yields && x * y * z >= tile.items() && self.is_worthwhile() {
            let split = Plan { split: true, ..plain };
            let regular = self.preparer.prepare(split);
            self.add_split(split, &regular, fallback);
        }
    }

    /// Whether the best plan so far runs for long enough to pay for looking at another form of the
    /// function.
    fn is_worthwhile(&self) -> bool {
        let best =
            self.found.iter().map(|candidate| candidate.cycles).fold(f64::INFINITY, f64::min);
        best * self.items > SEARCH_CYCLES * (self.size + 30) as f64
    }

    fn fits(&self, tile: Tile) -> bool {
        let registers = tile.items() / u64::from(self.register.lanes);
        let small =
            registers <= 1 || registers <= MAX_REGISTERS && registers * self.size <= MAX_CODE;
        small && (tile.items() == 1 || self.private.saturating_mul(tile.items()) <= MAX_PRIVATE)
    }

    /// The plan's estimate if it alone ran all work-items.
    fn estimate(&mut self, plan: Plan, prepared: &Prepared, vectorized: &[usize]) -> Candidate {
        let (machine, width) = (self.machine, self.preparer.extent(plan.order)[0].unwrap_or(LARGE));
        let masked = !plan.split && width % u64::from(plan.tile.lanes) != 0;
        let estimate = |it: &mut Preparer| {
            cost::estimate(prepared, it.env, plan.tile, masked, vectorized, machine)
        };
        let Estimate { cycles, code } = self.preparer.in_order(plan.order, estimate);
        let used = match masked {
            true => width as f64 / width.div_ceil(plan.tile.lanes.into()) as f64,
            false => plan.tile.items() as f64,
        };
        // Threads share out whole tiles, unless they share out groups.
        let tiles =
            self.preparer.extent(plan.order).into_iter().zip([plan.tile.lanes, plan.tile.rows, 1]);
        let tiles = tiles.fold(1, |all: u64, (size, step)| {
            all.saturating_mul(size.unwrap_or(LARGE).div_ceil(step.into()))
        });
        let idle = if self.preparer.grouped {
            1.0
        } else {
            tiles.div_ceil(machine.threads) as f64 * machine.threads as f64 / tiles as f64
        };
        Candidate { plan, cycles: idle * cycles / used, code }
    }

    /// Adds the candidates of one order, and gives the function that handles any tile.
    fn in_order(&mut self, order: Order) -> Rc<Prepared> {
        let (register, forced) = (self.register, self.forced);
        let plain = Plan { order, tile: register, split: false, loops: Loops::Plain };
        let general = self.preparer.prepare(plain);
        let fallback = self.estimate(plain, &general, &[]);
        let width = self.preparer.extent(order)[0].unwrap_or(LARGE);
        let unrolls = !walking_loops(&general).is_empty();
        let widths =
            (0..=6).map(|log| 1_u8 << log).filter(|&lanes| lanes == 1 || lanes >= register.lanes);
        let mut regular = None;
        // Wider tiles of a function that is already short of registers would only spill more.
        let crowded = |found: &[Candidate]| matches!(found, [.., a, b] if a.plan.tile.lanes > 1 && b.cycles > 1.15 * a.cycles);
        let mut plains = Vec::new();
        for lanes in widths.filter(|&lanes| forced.is_none_or(|forced| forced == lanes)) {
            let plan = Plan { tile: Tile { lanes, rows: 1 }, ..plain };
            let useful = lanes <= register.lanes || u64::from(lanes) < 2 * width;
            if forced.is_none() && !(useful && self.fits(plan.tile)) {
                continue;
            }
            let differs = lanes > register.lanes && general.lowered.depends_on_width;
            if differs && forced.is_none() && !self.is_worthwhile() {
                continue;
            }
            let prepared = if differs { self.preparer.prepare(plan) } else { general.clone() };
            let candidate =
                if plan == plain { fallback } else { self.estimate(plan, &prepared, &[]) };
            self.found.push(candidate);
            plains.push(candidate);
            if !self.is_worthwhile() || self.items.is_finite() && crowded(&plains) {
                continue;
            }
            if lanes > 1 && u64::from(lanes) <= width {
                self.split_plans(Plan { split: true, ..plan }, &mut regular, &general, fallback);
            }
            if unrolls
                && lanes <= 2 * register.lanes
                && u64::from(lanes) <= width
                && (lanes > 1 || forced.is_none())
            {
                let plan = Plan { split: lanes > 1, loops: Loops::Unrolled, ..plan };
                let prepared = self.preparer.prepare(Plan { tile: register, split: true, ..plan });
                self.add_split(plan, &prepared, fallback);
            }
        }
        if forced.is_none() && order == Order::Rows && self.is_worthwhile() {
            self.loop_plans(plain, &general);
        }
        general
    }

    /// `regular` holds an analysis that does not depend on the width, once there is one.
    fn split_plans(
        &mut self,
        plan: Plan,
        regular: &mut Option<Rc<Prepared>>,
        general: &Rc<Prepared>,
        fallback: Candidate,
    ) {
        let [width, height, _] = self.preparer.extent(plan.order).map(|size| size.unwrap_or(LARGE));
        let lanes = plan.tile.lanes;
        // One analysis serves all the heights.
        let probe = Plan { tile: Tile { lanes, rows: if height > 1 { 2 } else { 1 } }, ..plan };
        let prepared = match regular {
            Some(known) if !known.lowered.depends_on_width => known.clone(),
            _ if height == 1 && !self.preparer.may_restate() => general.clone(),
            _ => regular.insert(self.preparer.prepare(probe)).clone(),
        };
        let differs = width % u64::from(lanes) != 0
            || prepared.lowered.restated && !Rc::ptr_eq(&prepared, general);
        for tile in [1, 2, 4, 8].map(|rows| Tile { lanes, rows }) {
            if tile.rows == 1 && differs
                || tile.rows > 1 && self.fits(tile) && u64::from(tile.rows) <= height
            {
                self.add_split(Plan { tile, ..plan }, &prepared, fallback);
            }
        }
    }

    fn add_split(&mut self, plan: Plan, prepared: &Prepared, fallback: Candidate) {
        let [width, height, _] = self.preparer.extent(plan.order).map(|size| size.unwrap_or(LARGE));
        let covered = |size: u64, step: u8| (size - size % u64::from(step)) as f64 / size as f64;
        let whole = covered(width, plan.tile.lanes) * covered(height, plan.tile.rows);
        let hits =
            whole * if plan.split && prepared.lowered.guard.is_some() { 1.0 - MISSES } else { 1.0 };
        let fast = self.estimate(plan, prepared, &[]);
        let cycles = hits * fast.cycles + (1.0 - hits) * fallback.cycles;
        self.found.push(Candidate {
            plan,
            cycles,
            code: fast.code + if hits < 1.0 { fallback.code } else { 0.0 },
        });
    }

    fn loop_plans(&mut self, plain: Plan, general: &Prepared) {
        for lanes in [4 * self.register.lanes, self.register.lanes] {
            let found = vectorize::loops::find(
                &general.lowered.func,
                &general.flow,
                self.preparer.env,
                lanes,
            );
            let vectorized: Vec<usize> = found.iter().map(|found| found.counted.id).collect();
            if !vectorized.is_empty() {
                let plan = Plan { tile: Tile::SCALAR, loops: Loops::Vectorized(lanes), ..plain };
                let candidate = self.estimate(plan, general, &vectorized);
                return self.found.push(candidate);
            }
        }
    }
}
