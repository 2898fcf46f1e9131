//! Lists the plans for a loop that are worth an estimate.
//!
//! For each order it tries widths from the narrowest, and for each width the variations: split, with
//! several rows, with loops unrolled. An estimate is cheap, but lowering the body to a new form is
//! not. So forms are shared between plans wherever they would come out alike, and the search stops
//! making new ones once the best plan so far runs too briefly to repay that.

use std::rc::Rc;

use heddle_ir::cfg::Cfg;
use heddle_ir::{Function, Op, Type, edit};
use heddle_target::Target;

use super::choice::{Candidate, Loops, Plan, Request};
use super::cost::{self, Estimate};
use super::distribute;
use super::forms::{Forms, Prepared};
use super::order::Order;
use super::walks;
use crate::private::SlotUses;
use crate::regions::waits::may_wait;
use crate::vectorize::loops::VectorLoop;
use crate::vectorize::{self, MAX_SUB_GROUP_LANES, Tile, components};

/// The most registers that one value may take, over all rows.
const MAX_REGISTERS: u64 = 8;
/// A tile may not need more operations than this, unless it is a single register wide.
const MAX_CODE: u64 = 24_000;
/// Nor more private memory.
const MAX_PRIVATE: u64 = 16 << 20;
const ROW_COUNTS: [u8; 4] = [1, 2, 4, 8];
/// In a row that fills this many registers, a last one that is partly empty matters little.
pub const LONG_ROW_REGISTERS: u64 = 4;
/// The widest tile whose loops are unrolled, and the widths of vectorized loops, in registers.
const UNROLLED_REGISTERS: u8 = 2;
const LOOP_REGISTERS: [u8; 3] = [1, 2, 4];
/// The registers that a distributed loop leaves for what it loads.
const OPERAND_REGISTERS: u8 = 4;
/// A width whose estimate is this many times that of the one before has run out of registers.
const SPILLING: f64 = 1.15;
/// The share of tiles in which a guess is taken to fail.
const MISSES: f64 = 0.04;
/// The running time, for each operation, from which a further form pays.
const SEARCH_CYCLES: f64 = 40_000.0;
/// Making even the smallest form takes as long as this many operations more.
const FORM_OVERHEAD: u64 = 30;
/// Stands for an extent that only the launch knows: long, and no multiple of any width.
const UNKNOWN_EXTENT: u64 = (1 << 12) - 1;
/// The same for a group, which is shorter.
const UNKNOWN_GROUP_EXTENT: u64 = (1 << 5) - 1;

pub struct Found {
    /// The fastest first.
    pub candidates: Vec<Candidate>,
    /// False if the search stopped early.
    pub is_complete: bool,
}

/// For code that will run so many work-items.
pub fn run(forms: &mut Forms, target: Target, request: &Request, items: f64) -> Found {
    let func = &forms.item_loop.func;
    let has_calls = has_usual_calls(func);
    let called = |amount: u64| if has_calls { amount } else { 0 };
    let mut search = Search {
        target,
        threads: request.threads,
        items,
        forced_lanes: if request.quick || may_wait(func, forms.env) {
            Some(1)
        } else {
            request.lanes
        },
        register_lanes: target.register_lanes(),
        size: edit::function_size(func) as u64,
        called_size: called(forms.env.called_size),
        private_bytes: SlotUses::new(func)
            .bytes(func)
            .saturating_add(forms.env.called_private_bytes),
        forms,
        found: Vec::new(),
        is_complete: true,
    };
    if search.forms.joins_lanes() {
        search.add_sub_group_plans();
    } else {
        search.add_all_orders();
    }
    search.found.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
    Found { candidates: search.found, is_complete: search.is_complete }
}

/// Whether there are any but the cold ones, which get the same narrow callee under every plan.
fn has_usual_calls(func: &Function) -> bool {
    let mut blocks = Cfg::new(func).order;
    blocks.retain(|&block| !func.blocks[block].cold);
    edit::insts(func, &blocks).any(|value| matches!(func.op(value), Op::Call(_)))
}

struct Search<'s, 'a, 'm> {
    forms: &'s mut Forms<'a, 'm>,
    target: Target,
    threads: u64,
    items: f64,
    forced_lanes: Option<u8>,
    register_lanes: u8,
    /// The operations of the body and of its callees, and the private memory of one work-item.
    size: u64,
    called_size: u64,
    private_bytes: u64,
    found: Vec<Candidate>,
    is_complete: bool,
}

/// What the plans of one order share.
struct Shared<'m> {
    /// The form for one register that serves any tile, and its estimate. A split plan falls back
    /// on it.
    general: Rc<Prepared<'m>>,
    fallback: Candidate,
    /// The latest form for regular tiles.
    regular: Option<Rc<Prepared<'m>>>,
}

impl<'m> Search<'_, '_, 'm> {
    fn extent(&self, order: Order) -> [u64; 3] {
        let item_loop = self.forms.item_loop;
        let guess = if item_loop.grouped { UNKNOWN_GROUP_EXTENT } else { UNKNOWN_EXTENT };
        order.known_extent(item_loop).map(|size| size.unwrap_or(guess))
    }

    fn add_all_orders(&mut self) {
        let general = self.add_order(Order::Rows);
        if !self.is_worth_more() {
            return;
        }
        let ([x, y, z], lanes) = (self.extent(Order::Rows), u64::from(self.register_lanes));
        // Short rows leave lanes empty, unless they run on into the next row.
        let has_short_rows = x < LONG_ROW_REGISTERS * lanes && (y > 1 || z > 1);
        let is_known = self.forms.item_loop.extent.iter().all(Option::is_some);
        if has_short_rows && is_known && self.forced_lanes != Some(1) {
            self.add_order(Order::Linear);
        }
        // What is a gather along the rows may be consecutive along the columns.
        let (func, blocks) = (&general.lowered.func, &general.flow.cfg.order);
        if y > 1 && (x < lanes || walks::has_gathers(func, blocks, &general.divergence)) {
            self.add_order(Order::Columns);
        }
    }

    /// The plans in which each tile is one sub-group, or several whole ones.
    fn add_sub_group_plans(&mut self) {
        let ([x, y, z], size) = (self.extent(Order::Rows), self.forms.env.sub_group_size);
        // A sub-group has consecutive linear ids, so it may span rows.
        let known_width = self.forms.item_loop.extent[0];
        let stays_in_rows =
            known_width.is_some_and(|x| x.is_multiple_of(size.into())) || y * z == 1;
        let order = if stays_in_rows { Order::Rows } else { Order::Linear };
        let width = self.extent(order)[0];
        let plain = |lanes: u8| Plan::plain(order, Tile { lanes, rows: 1 });

        // A tile that yields must resume in the same code, and let other sub-groups run meanwhile.
        let yields = self.forms.item_loop.yields;
        let narrowest = size.max(self.register_lanes);
        let forced = self.forced_lanes.map(|lanes| lanes.clamp(narrowest, MAX_SUB_GROUP_LANES));
        let mut lanes = forced.filter(|_| !yields).unwrap_or(narrowest);

        let general = self.forms.prepare(plain(lanes));
        let fallback = self.estimate(plain(lanes), &general, &[]);
        self.found.push(fallback);
        while !yields && x * y * z >= lanes.into() && self.is_worth_more() {
            let split = Plan { split: true, ..plain(lanes) };
            let regular = self.forms.prepare(split);
            self.add_with_fallback(split, &regular, fallback);

            lanes *= 2;
            let is_possible = forced.is_none() && lanes <= MAX_SUB_GROUP_LANES;
            let is_filled = u64::from(lanes) <= width;
            if !(is_possible && is_filled && self.fits(plain(lanes).tile) && self.is_worth_more()) {
                break;
            }
            let form = self.forms.prepare(plain(lanes));
            self.found.push(self.estimate(plain(lanes), &form, &[]));
        }
    }

    /// Adds the plans of one order, and gives its general form.
    fn add_order(&mut self, order: Order) -> Rc<Prepared<'m>> {
        let one_register = Plan::plain(order, Tile { lanes: self.register_lanes, rows: 1 });
        let general = self.forms.prepare(one_register);
        let fallback = self.estimate(one_register, &general, &[]);
        let has_walks =
            !walks::find(&general.lowered.func, &general.flow, &general.divergence).is_empty();
        let mut shared = Shared { general, fallback, regular: None };

        let width = self.extent(order)[0];
        let mut previous: Option<Candidate> = None;
        for lanes in self.widths(width) {
            let plan = Plan::plain(order, Tile { lanes, rows: 1 });
            let Some(plain) = self.add_plain(plan, &shared) else { continue };
            // Variations of a width that is already short of registers would only spill more.
            let narrower = previous.replace(plain).filter(|it| it.plan.tile.lanes > 1);
            let spills = narrower.is_some_and(|it| plain.cycles > SPILLING * it.cycles);
            let is_hurried = self.items.is_finite();
            // They all need a whole tile in a row, too.
            if !self.is_worth_more() || spills && is_hurried || u64::from(lanes) > width {
                continue;
            }
            if lanes > 1 {
                self.add_splits(plan, &mut shared);
            }
            if has_walks {
                self.add_unrolled(plan, &shared);
            }
            if lanes == self.register_lanes {
                self.add_distributed(plan, &shared);
            }
        }
        if self.forced_lanes.is_none() && order == Order::Rows && self.is_worth_more() {
            self.add_vectorized_loops(&shared.general);
            self.add_components(&shared.general);
        }
        shared.general
    }

    /// The lane counts to try for rows of this width, ascending.
    fn widths(&self, width: u64) -> Vec<u8> {
        if let Some(lanes) = self.forced_lanes {
            return vec![lanes];
        }
        let mut widths = vec![1];
        let mut lanes = self.register_lanes;
        while lanes <= Type::MAX_LANES {
            let is_half_full = u64::from(lanes) < 2 * width;
            if (lanes == self.register_lanes || is_half_full) && self.fits(Tile { lanes, rows: 1 })
            {
                widths.push(lanes);
            }
            lanes *= 2;
        }
        widths
    }

    /// `None` if it would take a new form, and that is not worth making.
    fn add_plain(&mut self, plan: Plan, shared: &Shared<'m>) -> Option<Candidate> {
        let needs_own_form =
            plan.tile.lanes > self.register_lanes && shared.general.lowered.depends_on_width;
        let candidate = if plan == shared.fallback.plan {
            shared.fallback
        } else if !needs_own_form {
            self.estimate(plan, &shared.general, &[])
        } else if self.forced_lanes.is_some() || self.is_worth_more() {
            let form = self.forms.prepare(plan);
            self.estimate(plan, &form, &[])
        } else {
            return None;
        };
        self.found.push(candidate);
        Some(candidate)
    }

    /// The split plans as wide as `plain`, with each number of rows.
    fn add_splits(&mut self, plain: Plan, shared: &mut Shared<'m>) {
        let ([width, height, _], lanes) = (self.extent(plain.order), plain.tile.lanes);
        let split = |rows: u8| Plan { tile: Tile { lanes, rows }, split: true, ..plain };
        let form = match &shared.regular {
            Some(known) if !known.lowered.depends_on_width => known.clone(),
            _ if height == 1 && !self.forms.may_restate() => shared.general.clone(),
            // The form for two rows stands for those of any number.
            _ => {
                let form = self.forms.prepare(split(if height > 1 { 2 } else { 1 }));
                shared.regular.insert(form).clone()
            }
        };
        // With one row, a split gains only by dropping a mask or by a guess.
        let has_guesses = form.lowered.restated && !Rc::ptr_eq(&form, &shared.general);
        let one_row_gains = width % u64::from(lanes) != 0 || has_guesses;
        for rows in ROW_COUNTS {
            let is_useful = match rows {
                1 => one_row_gains,
                _ => u64::from(rows) <= height && self.fits(Tile { lanes, rows }),
            };
            if is_useful {
                self.add_with_fallback(split(rows), &form, shared.fallback);
            }
        }
    }

    fn add_unrolled(&mut self, plain: Plan, shared: &Shared<'m>) {
        let lanes = plain.tile.lanes;
        if lanes > UNROLLED_REGISTERS * self.register_lanes || self.forced_lanes == Some(1) {
            return;
        }
        let plan = Plan { split: lanes > 1, loops: Loops::Unrolled, ..plain };
        // The form for one register stands for those of all widths.
        let form =
            self.forms.prepare(Plan { tile: shared.fallback.plan.tile, split: true, ..plan });
        self.add_with_fallback(plan, &form, shared.fallback);
    }

    /// For one register of lanes, with the loops' values in all registers but a few.
    fn add_distributed(&mut self, plain: Plan, shared: &Shared<'m>) {
        let words = self.target.vector_registers() - OPERAND_REGISTERS;
        let Prepared { lowered, flow, .. } = &*shared.general;
        if !distribute::crowded_loops(&lowered.func, flow, &lowered.env, words.into()).is_empty() {
            let plan = Plan { loops: Loops::Distributed(words), ..plain };
            let form = self.forms.prepare(plan);
            self.found.push(self.estimate(plan, &form, &[]));
        }
    }

    /// Only where the work-items do not fill the lanes well, since it takes a form to find out.
    fn add_components(&mut self, general: &Prepared) {
        let best = self.found.iter().min_by(|a, b| a.cycles.total_cmp(&b.cycles));
        let is_scalar = best.is_some_and(|it| it.plan.tile.lanes == 1);
        let is_short =
            self.extent(Order::Rows)[0] < LONG_ROW_REGISTERS * u64::from(self.register_lanes);
        if !(is_scalar || is_short)
            || !components::has_seeds(&general.lowered.func, &general.lowered.env)
        {
            return;
        }
        let scalar = Plan::plain(Order::Rows, Tile::SCALAR);
        let plan = Plan { loops: Loops::Components(self.register_lanes), ..scalar };
        let form = self.forms.prepare(plan);
        self.found.push(self.estimate(plan, &form, &[]));
    }

    /// A plan for each width at which any of the body's own loops can be vectorized.
    fn add_vectorized_loops(&mut self, general: &Prepared) {
        if !vectorize::loops::may_find(&general.lowered.func, &general.flow, self.forms.env) {
            return;
        }
        let scalar = Plan::plain(Order::Rows, Tile::SCALAR);
        let plan = |lanes: u8| Plan { loops: Loops::Vectorized(lanes), ..scalar };
        // The form is the same for all.
        let form = self.forms.prepare(plan(self.register_lanes));
        for lanes in LOOP_REGISTERS.map(|registers| registers * self.register_lanes) {
            let (func, env) = (&form.lowered.func, &form.lowered.env);
            let loops = vectorize::loops::find(func, &form.flow, env, lanes);
            if !loops.is_empty() {
                self.found.push(self.estimate(plan(lanes), &form, &loops));
            }
        }
    }

    /// Adds a plan whose form runs only the tiles that are whole and pass its guard.
    fn add_with_fallback(&mut self, plan: Plan, form: &Prepared, fallback: Candidate) {
        let [width, height, _] = self.extent(plan.order);
        let covered = |size: u64, step: u8| (size - size % u64::from(step)) as f64 / size as f64;
        let mut share = covered(width, plan.tile.lanes) * covered(height, plan.tile.rows);
        if plan.split && form.lowered.guard.is_some() {
            share *= 1.0 - MISSES;
        }
        let fast = self.estimate(plan, form, &[]);
        let cycles = share * fast.cycles + (1.0 - share) * fallback.cycles;
        let code = if share < 1.0 { fast.code + fallback.code } else { fast.code };
        self.found.push(Candidate { plan, cycles, code });
    }

    /// The plan's estimate if `form` ran all work-items.
    fn estimate(&self, plan: Plan, form: &Prepared, vectorized_loops: &[VectorLoop]) -> Candidate {
        let (width, lanes) = (self.extent(plan.order)[0], u64::from(plan.tile.lanes));
        let masked = !plan.split && width % lanes != 0;
        let Estimate { cycles, code } =
            cost::estimate(form, plan.tile, masked, vectorized_loops, self.target);
        let items_per_tile = match masked {
            true => width as f64 / width.div_ceil(lanes) as f64,
            false => plan.tile.items() as f64,
        };
        // Callees are compiled at the width of their calls.
        let code = code + (self.called_size * lanes.div_ceil(self.register_lanes.into())) as f64;
        Candidate { plan, cycles: self.imbalance(plan) * cycles / items_per_tile, code }
    }

    /// How many times longer a launch takes because its tiles do not divide among the threads.
    fn imbalance(&self, plan: Plan) -> f64 {
        if self.forms.item_loop.grouped {
            // Threads share out whole groups, whatever the plan.
            return 1.0;
        }
        let [x, y, z] = self.extent(plan.order);
        let across = x.div_ceil(plan.tile.lanes.into());
        let tiles = across.saturating_mul(y.div_ceil(plan.tile.rows.into())).saturating_mul(z);
        tiles.div_ceil(self.threads) as f64 * self.threads as f64 / tiles as f64
    }

    /// Whether the best plan so far runs for long enough to pay for another form.
    fn is_worth_more(&mut self) -> bool {
        let best = self.found.iter().map(|it| it.cycles).fold(f64::INFINITY, f64::min);
        let is_worth = best * self.items > SEARCH_CYCLES * (self.size + FORM_OVERHEAD) as f64;
        self.is_complete &= is_worth;
        is_worth
    }

    /// Whether a tile of vectors stays within the limits on code and memory.
    fn fits(&self, tile: Tile) -> bool {
        let registers = tile.items() / u64::from(self.register_lanes);
        let code = registers * (self.size + self.called_size);
        let is_small = registers <= 1 || registers <= MAX_REGISTERS && code <= MAX_CODE;
        is_small && self.private_bytes.saturating_mul(tile.items()) <= MAX_PRIVATE
    }
}
