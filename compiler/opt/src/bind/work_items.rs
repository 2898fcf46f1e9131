//! Decides whether groups matter, and replaces the work-item functions and `printf`.
//!
//! Groups are forgotten only if the kernel has no local memory, sub-groups or barriers. All that it
//! asks about them then follows from the global id. A barrier in a group of one orders nothing.
//!
//! Assumes: every barrier and query is in the kernel itself, where the inliner puts them.

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Rewrite};
use heddle_ir::{
    Args, BinaryOp, Builder, CastOp, Function, GlobalId, Op, Query, SubGroupUse, Type, Value,
};

use super::callees::Callees;
use super::{Bound, read};
use crate::env::{Env, Home};
use crate::facts::{BlockLayout, Facts};
use crate::interval::Interval;
use crate::item::{FIXED_PARAMS, GROUP_IDS, GroupSize, IDS, LANE, LOCAL_SIZES, ROW};

pub fn run(bound: &mut Bound, callees: &mut Callees, facts: &Facts) {
    debug_assert!(!callees.functions.values().any(needs_its_work_item));
    let order = Cfg::new(&bound.func).order;
    let (mut has_barriers, mut asks_about_groups) = (false, false);
    for value in edit::insts(&bound.func, &order) {
        use Query::{GlobalId, GlobalOffset, GlobalSize, SubGroupSize, WorkDim};
        match bound.func.op(value) {
            Op::Barrier => has_barriers = true,
            Op::Query(WorkDim | GlobalId | GlobalSize | GlobalOffset | SubGroupSize, _) => {}
            Op::Query(..) => asks_about_groups = true,
            _ => {}
        }
    }
    let is_alone = facts.enqueued_local == [Some(1); 3];
    let grouped = place_local_memory(bound, callees)
        || bound.env.sub_groups != SubGroupUse::None
        || has_barriers && !is_alone;

    let sub_group_size = bound.env.sub_group_size;
    let binder = Binder { facts, block: bound.block, group: bound.group, grouped, sub_group_size };
    for func in callees.functions.values_mut().chain([&mut bound.func]) {
        let order = Cfg::new(func).order;
        edit::rewrite(func, &order, |b, value| match b.func.op(value) {
            Op::Query(query, dim) => Rewrite::Replace(binder.query(b, query, dim.into())),
            Op::Barrier if is_alone => Rewrite::Remove,
            Op::Printf => Rewrite::Replace(binder.printf(b, value)),
            _ => Rewrite::Keep,
        });
    }
    bound.grouped = grouped;
    bound.uses_local_size = grouped || has_barriers || asks_about_groups;
    bound.extent = if grouped { facts.local } else { facts.global };
    bound.env.ranges = binder.fixed_ranges();
    bound.env.knows_range = facts.global.iter().all(Option::is_some);
}

/// The same function for ids in the whole range, for a kernel whose groups no longer share anything.
/// Assumes: the facts give the size of all groups.
pub fn without_groups<'m>(func: &Function, env: &Env<'m>, facts: &Facts) -> (Function, Env<'m>) {
    let func = edit::wrap(func, &edit::param_types(func), |b| {
        let mut args: Args = b.func.params().into();
        for (dim, size) in facts.local.into_iter().enumerate() {
            let size = size.expect("it is known") as i64;
            let group = b.binary_imm(BinaryOp::UDiv, args[IDS.start + dim], size);
            let start = b.binary_imm(BinaryOp::Mul, group, size);
            args[IDS.start + dim] = b.binary(BinaryOp::Sub, args[IDS.start + dim], start);
            args[GROUP_IDS.start + dim] = group;
        }
        args
    });
    let mut env = env.clone();
    for (dim, size) in facts.global.into_iter().enumerate() {
        env.ranges[IDS.start + dim] = Interval::below(size.unwrap_or(facts.id_limit));
    }
    (func, env)
}

fn needs_its_work_item(func: &Function) -> bool {
    edit::insts(func, &Cfg::new(func).order)
        .any(|value| matches!(func.op(value), Op::Barrier | Op::SubGroup(_) | Op::Query(..)))
}

/// Tells whether the kernel or a callee uses any.
fn place_local_memory(bound: &mut Bound, callees: &Callees) -> bool {
    let Bound { func, env, arena, .. } = bound;
    let mut used = [env.local_objects(func), callees.local_objects(env)].concat();
    used.sort_unstable();
    used.dedup();
    for &id in &used {
        let object = &mut env.objects[id];
        if let Some(size) = object.size {
            object.home = Home::Arena(arena.take(size, object.align));
        }
    }
    !used.is_empty()
}

struct Binder<'a> {
    facts: &'a Facts,
    block: GlobalId,
    group: GroupSize,
    grouped: bool,
    sub_group_size: u8,
}

impl Binder<'_> {
    fn number(&self, b: &mut Builder, known: Option<u64>, table: u32, dim: usize) -> Value {
        match known {
            Some(number) => b.func.constant(Type::I64, number),
            None => read(b, self.block, table + 8 * dim as u32, Type::I64),
        }
    }

    fn groups(&self, dim: usize) -> Option<u64> {
        Some(self.facts.global[dim]?.div_ceil(self.facts.enqueued_local[dim]?))
    }

    fn query(&self, b: &mut Builder, query: Query, dim: usize) -> Value {
        let Self { facts, grouped, .. } = *self;
        let params = Args::from_slice(b.func.params());
        let zero = b.int(Type::I64, 0);
        let extent = if grouped { facts.local[dim] } else { facts.global[dim] };
        let id = if extent == Some(1) { zero } else { params[IDS.start + dim] };
        match query {
            Query::WorkDim => b.int(Type::I64, facts.dims.into()),
            Query::GlobalSize => self.number(b, facts.global[dim], BlockLayout::GLOBAL_SIZE, dim),
            Query::GlobalOffset => {
                self.number(b, facts.offset[dim], BlockLayout::GLOBAL_OFFSET, dim)
            }
            Query::NumGroups => self.number(b, self.groups(dim), BlockLayout::NUM_GROUPS, dim),
            Query::LocalSize if grouped => self.group.value(b, &params, dim),
            Query::LocalSize => {
                let usual = self.query(b, Query::EnqueuedLocalSize, dim);
                if facts.even || facts.enqueued_local[dim] == Some(1) {
                    return usual;
                }
                let (all, start) =
                    (self.query(b, Query::GlobalSize, dim), self.group_start(b, dim));
                let left = b.binary(BinaryOp::Sub, all, start);
                b.binary(BinaryOp::UMin, usual, left)
            }
            Query::EnqueuedLocalSize => {
                self.number(b, facts.enqueued_local[dim], BlockLayout::ENQUEUED_LOCAL_SIZE, dim)
            }
            Query::GroupId if self.groups(dim) == Some(1) => zero,
            Query::GroupId if grouped => params[GROUP_IDS.start + dim],
            Query::GroupId => {
                let size = self.query(b, Query::EnqueuedLocalSize, dim);
                b.binary(BinaryOp::UDiv, id, size)
            }
            Query::LocalId if grouped => id,
            // As a difference, so that `group * size + local` cancels to the id.
            Query::LocalId => {
                let start = self.group_start(b, dim);
                b.binary(BinaryOp::Sub, id, start)
            }
            Query::SubGroupId => {
                let linear = self.group.linear_id(b);
                b.binary_imm(BinaryOp::UDiv, linear, self.sub_group_size.into())
            }
            Query::SubGroupSize => b.int(Type::I64, self.sub_group_size.into()),
            Query::GlobalId => {
                let offset = self.query(b, Query::GlobalOffset, dim);
                let start = if grouped { self.group_start(b, dim) } else { zero };
                let start = b.binary(BinaryOp::Add, start, offset);
                b.binary(BinaryOp::Add, start, id)
            }
        }
    }

    /// The first global id of the work-item's group, without the offset.
    fn group_start(&self, b: &mut Builder, dim: usize) -> Value {
        let group = self.query(b, Query::GroupId, dim);
        let size = self.query(b, Query::EnqueuedLocalSize, dim);
        let start = b.binary(BinaryOp::Mul, group, size);
        if !self.grouped || self.facts.enqueued_local[dim].is_some() {
            return start;
        }
        // This changes no value, but gives a bound that the ranges of the two factors do not.
        b.binary_imm(BinaryOp::UMin, start, self.facts.id_limit as i64)
    }

    fn printf(&self, b: &mut Builder, value: Value) -> Value {
        let mut args: Args = b.func.values[value].args.clone();
        args[2] = b.resize(Type::I64, false, args[2]);
        args.insert(0, read(b, self.block, BlockLayout::PRINTF, Type::I64));
        let result = b.inst(Op::CallHost, Type::I64, &args);
        b.cast(CastOp::Trunc, Type::I32, result)
    }

    fn fixed_ranges(&self) -> Vec<Interval> {
        let facts = self.facts;
        let mut ranges = vec![Interval::ANY; FIXED_PARAMS];
        for dim in 0..3 {
            let ids = match self.grouped {
                true => self.group.most(dim),
                false => facts.global[dim].unwrap_or(facts.id_limit),
            };
            let most_groups = facts.id_limit.div_ceil(facts.enqueued_local[dim].unwrap_or(1));
            ranges[IDS.start + dim] = Interval::below(ids);
            ranges[GROUP_IDS.start + dim] =
                Interval::below(self.groups(dim).unwrap_or(most_groups));
            ranges[LOCAL_SIZES.start + dim] = Interval::new(1, self.group.most(dim) as i64);
        }
        ranges[LANE] = Interval::below(Type::MAX_LANES.into());
        ranges[ROW] = ranges[LANE];
        ranges
    }
}
