//! Reads global memory in place of local tiles that only mirror it, and then forgets the groups.
//!
//! ```text
//! t[lx] = in[x]; barrier(); .. t[lx + 1] ..    ->    .. in[x + 1] ..
//! ```
//!
//! After Fang et al., "Grover: looking for performance improvement by disabling local memory usage".
//! A tile is taken as rows and columns. Each store to it becomes a [`Fill`]: a function from a cell
//! to what is stored there. Each load from it calls the fills that reach its cell.
//!
//! That is right if a barrier lies between all stores and all loads, and the fills read only memory
//! that the kernel never writes. A load of a cell that nothing has written gives any value, and
//! touches no memory. It pays only if the kernel then runs like one that was written without groups,
//! so the pass changes nothing unless that is so.
//!
//! Assumes: the facts give the size of all groups. Needs: rotated loops.

mod cells;
mod fill;
mod same;

use heddle_ir::edit::{self, Rewrite, ssa};
use heddle_ir::loops::Flow;
use heddle_ir::{
    Args, BinaryOp, Block, Builder, Function, Op, SecondaryMap, Space, SubGroupUse, Type, Value,
};

use self::fill::Fill;
use super::accesses::{self, Access, Array};
use crate::analysis::alias::Aliases;
use crate::analysis::divergence::Divergence;
use crate::analysis::linear::Linear;
use crate::analysis::range::Ranges;
use crate::analysis::shape::Shape;
use crate::bind::callees::Callees;
use crate::bind::{Bound, work_items};
use crate::env::Env;
use crate::facts::Facts;
use crate::interval::Interval;
use crate::regions::split::end_blocks_at;
use crate::scalar::{canonical, clean, licm, narrow};
use crate::vectorize::address::Lanes;

const MAX_STORES: usize = 16;
/// The operations that all calls of fills may add.
const MAX_GROWTH: usize = 4000;
/// A fill that treats the edges apart is slow there, so rows must be at least this long.
const LONG_ROW: u64 = 256;
/// Lanes that load further apart than this many bytes gain from a tile, as in a transposition.
const NEAR_BYTES: u64 = 16;

pub fn run(bound: &mut Bound, callees: &Callees, facts: &Facts) {
    let [Some(x), Some(y), Some(z)] = facts.local else { return };
    let objects = bound.env.local_objects(&bound.func);
    let has_equal_groups = facts.even && facts.local == facts.enqueued_local;
    if objects.is_empty() || !has_equal_groups || bound.env.sub_groups != SubGroupUse::None {
        return;
    }
    let mut func = bound.func.clone();
    let resumes = end_blocks_at(&mut func, Op::Barrier);
    let flow = canonical::with_preheaders(&mut func);
    if resumes.is_empty() || resumes.iter().any(|&block| flow.loop_of(block).is_some()) {
        return;
    }
    let arrays = accesses::arrays(&func, &flow, &bound.env, callees);
    if arrays.len() != objects.len() || !callees.local_objects(&bound.env).is_empty() {
        return;
    }
    let kernel = Kernel {
        func: &func,
        flow: &flow,
        env: &bound.env,
        ranges: Ranges::new(&func, &flow, &bound.env),
        aliases: Aliases::new(&func, &flow.cfg.order, &bound.env),
        group: [x, y, z],
        has_long_rows: facts.global[0].is_some_and(|width| width >= LONG_ROW),
    };
    if !kernel.only_fills_before(&resumes) {
        return;
    }
    let tiles: Option<Vec<Tile>> = arrays.iter().map(|it| kernel.tile(it, &resumes)).collect();
    let Some(tiles) = tiles.filter(|it| it.iter().map(Tile::growth).sum::<usize>() <= MAX_GROWTH)
    else {
        return;
    };

    replace_accesses(&mut func, &flow, &arrays, &tiles);
    simplify(&mut func, &bound.env);
    let (mut func, env) = work_items::without_groups(&func, &bound.env, facts);
    simplify(&mut func, &env);
    if !runs_along_rows(&mut func, &env) {
        return;
    }
    log::debug!("{} reads global memory in place of its local tiles", func.name);
    (bound.func, bound.env, bound.grouped, bound.extent) = (func, env, false, facts.global);
}

fn simplify(func: &mut Function, env: &Env) {
    // Terms cancel in the first round, and the second sees the ranges that this gives.
    for _ in 0..2 {
        clean(func, env);
        narrow::run(func, env);
        licm::run(func, env);
    }
    clean(func, env);
}

/// The kernel, with a new block in place of each barrier.
struct Kernel<'a> {
    func: &'a Function,
    flow: &'a Flow,
    env: &'a Env<'a>,
    ranges: Ranges,
    aliases: Aliases,
    group: [u64; 3],
    has_long_rows: bool,
}

struct Tile {
    /// In the order of the code, so that a later one wins.
    fills: Vec<Fill>,
    reads: Vec<Read>,
}

struct Read {
    load: Value,
    /// The row and the column.
    cell: [Linear; 2],
    /// The fills that may have written it, each with the test for that, if it needs one.
    sources: Vec<(usize, Option<cells::Area>)>,
}

impl Tile {
    fn growth(&self) -> usize {
        let sources = self.reads.iter().flat_map(|read| &read.sources);
        sources.map(|&(index, _)| edit::function_size(&self.fills[index].func)).sum()
    }
}

impl Kernel<'_> {
    /// The blocks from which a path leads to one of these, and those themselves.
    fn leading_to(&self, blocks: &[Block]) -> SecondaryMap<Block, bool> {
        let (mut leads, mut work) = (SecondaryMap::new(), blocks.to_vec());
        while let Some(block) = work.pop() {
            if !std::mem::replace(&mut leads[block], true) {
                work.extend(&self.flow.cfg.preds[block]);
            }
        }
        leads
    }

    /// Whether the barriers order nothing but local memory.
    fn only_fills_before(&self, resumes: &[Block]) -> bool {
        let barriers: Vec<Block> = resumes.iter().map(|&it| self.flow.cfg.preds[it][0]).collect();
        let is_before = self.leading_to(&barriers);
        let mut blocks = self.flow.cfg.order.clone();
        blocks.retain(|&block| is_before[block]);
        edit::insts(self.func, &blocks).all(|value| {
            let op = self.func.op(value);
            match self.aliases.place(self.func, self.env, value) {
                Some(place) if matches!(place.space, Space::Local | Space::Private) => true,
                Some(place) => !self.env.writes(op) && self.aliases.is_read_only(&place),
                None => !self.env.writes(op),
            }
        })
    }

    /// `None` if the array is no mirror.
    fn tile(&self, array: &Array, resumes: &[Block]) -> Option<Tile> {
        let (mut loads, mut stores) = (Vec::new(), Vec::new());
        let ty = array.accesses[0].ty;
        for access in &array.accesses {
            let subscript = access.subscript(self.func, &self.ranges, ty.bytes().into())?;
            match self.func.op(access.value) {
                Op::Load(how) if !how.volatile => loads.push((*access, subscript)),
                Op::Store(how) if !how.volatile => stores.push((*access, subscript)),
                _ => return None,
            }
        }
        let store_blocks: Vec<Block> = stores.iter().map(|(it, _)| it.block).collect();
        let leads_to_store = self.leading_to(&store_blocks);
        let parts_them = |&resume: &Block| {
            !leads_to_store[resume]
                && loads.iter().all(|(it, _)| self.flow.dom.dominates(resume, it.block))
        };
        let has_one_type = array.accesses.iter().all(|it| it.ty == ty);
        let elements = (array.bytes / u64::from(ty.bytes())) as i64;
        if elements == 0
            || stores.len() > MAX_STORES
            || !has_one_type
            || !resumes.iter().any(parts_them)
        {
            return None;
        }

        let pitch = self.pitch(loads.iter().map(|(_, subscript)| subscript), elements);
        let fills = self.fills(&stores, [elements, pitch])?;
        // A loop would treat the edges apart on every trip.
        let has_loops = loads.iter().any(|(it, _)| self.flow.loop_of(it.block).is_some());
        if fills.iter().any(Fill::has_edges) && (has_loops || !self.has_long_rows) {
            return None;
        }
        let reads =
            loads.iter().map(|(it, subscript)| self.read(it.value, subscript, pitch, &fills));
        Some(Tile { reads: reads.collect::<Option<_>>()?, fills })
    }

    /// One for each store, but for neighbours that compute the same.
    fn fills(&self, stores: &[(Access, Linear)], shape: [i64; 2]) -> Option<Vec<Fill>> {
        let mut each: Vec<Fill> = Vec::new();
        for (store, subscript) in stores {
            let fill = Fill::new(self, store, subscript, shape)?;
            // An earlier store in a loop could overwrite this one on a later trip.
            let may_overwrite = |(earlier, (access, its)): (&Fill, &(Access, Linear))| {
                let shares_loop = self
                    .flow
                    .loops_around(access.block)
                    .any(|id| self.flow.contains(id, store.block));
                shares_loop && its != subscript && earlier.cells.meets(&fill.cells)
            };
            if each.iter().zip(stores).any(may_overwrite) {
                return None;
            }
            each.push(fill);
        }
        each.dedup_by(|later, earlier| {
            let are_same = same::functions(&earlier.func, &later.func);
            if are_same {
                earlier.cells.add(&later.cells);
            }
            are_same
        });
        Some(each)
    }

    /// The shortest rows in which every load has a known row and column. That may be one of all.
    fn pitch<'l>(&self, loads: impl Iterator<Item = &'l Linear> + Clone, elements: i64) -> i64 {
        let factors = loads.clone().flat_map(|it| it.terms.iter().map(|&(_, factor)| factor));
        let divides_all = |&pitch: &i64| {
            loads.clone().all(|it| self.ranges.divide(self.func, it, pitch).is_some())
        };
        factors
            .filter(|factor| (2..elements).contains(factor))
            .filter(divides_all)
            .min()
            .unwrap_or(elements)
    }

    fn read(&self, load: Value, subscript: &Linear, pitch: i64, fills: &[Fill]) -> Option<Read> {
        let (row, column) = self.ranges.divide(self.func, subscript, pitch)?;
        let cell = [row, column];
        let wanted = cell.each_ref().map(|form| {
            let (lo, hi) = self.ranges.of_form(self.func, form);
            Interval::fitted(Type::I32, lo, hi)
        });
        let mut sources = Vec::new();
        for (index, fill) in fills.iter().enumerate() {
            match fill.cells.overlap(wanted) {
                cells::Overlap::Nothing => {}
                cells::Overlap::All => sources.push((index, None)),
                cells::Overlap::Part(area) => sources.push((index, Some(area?))),
            }
        }
        Some(Read { load, cell, sources })
    }
}

fn replace_accesses(func: &mut Function, flow: &Flow, arrays: &[Array], tiles: &[Tile]) {
    let mut is_access: SecondaryMap<Value, bool> = SecondaryMap::new();
    arrays.iter().flat_map(|it| &it.accesses).for_each(|it| is_access[it.value] = true);
    let mut reads: SecondaryMap<Value, Option<(&Tile, &Read)>> = SecondaryMap::new();
    for tile in tiles {
        tile.reads.iter().for_each(|read| reads[read.load] = Some((tile, read)));
    }
    // The forms name values of the kernel as it was, so no load is replaced before all are emitted.
    let mut substitution = edit::Substitution::default();
    edit::rewrite(func, &flow.dom.order, |b, value| {
        if let Some((tile, read)) = reads[value] {
            substitution.insert(value, call_fills(b, tile, read));
        }
        if is_access[value] { Rewrite::Remove } else { Rewrite::Keep }
    });
    substitution.apply(func);
    ssa::resolve(func);
}

fn call_fills(b: &mut Builder, tile: &Tile, read: &Read) -> Value {
    let cell = read.cell.each_ref().map(|form| form.emit(b, Type::I32));
    let args: Args = b.func.params().iter().copied().chain(cell).collect();
    let ty = b.ty(read.load);
    let (content, undefined) = (b.func.vars.push(ty), b.func.undef(ty));
    b.set(content, undefined);
    for (index, area) in &read.sources {
        let [inside, after] = [(); 2].map(|()| b.func.add_block());
        let is_reached = match area {
            Some(area) => area.holds(b, cell),
            None => b.int(Type::I1, 1),
        };
        b.branch(is_reached, inside, after);
        b.block = inside;
        let results = edit::inline(b, &tile.fills[*index].func, &args);
        let before = b.get(content);
        let now = b.select(results[0], results[1], before);
        b.set(content, now);
        b.jump(after);
        b.block = after;
    }
    b.get(content)
}

/// Whether the groups have left no trace along the lanes, and lanes load from places near each other.
fn runs_along_rows(func: &mut Function, env: &Env) -> bool {
    let flow = canonical::run(func);
    let divergence = Divergence::new(func, &flow, env, &[Shape::id(0, 0)]);
    let lanes = Lanes { func, divergence: &divergence, count: 1 };
    edit::insts(func, &flow.cfg.order).all(|value| match func.op(value) {
        Op::Load(_) => lanes
            .likely_stride(func.args(value)[0])
            .is_some_and(|it| it.unsigned_abs() <= NEAR_BYTES),
        Op::Binary(BinaryOp::UDiv | BinaryOp::LShr) => {
            divergence.shape(func, func.args(value)[0]).lane().is_none_or(|stride| stride == 0)
        }
        _ => true,
    })
}
