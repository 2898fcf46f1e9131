//! Makes a kernel into an optimized [item function](super::item) for the facts of a launch.
//!
//! Assumes: the [`Facts`] hold for every launch of the code, which the code cache checks. Groups
//! are forgotten only if the kernel has no local memory, sub-groups or barriers, and all are whole. A
//! barrier in a group of one orders nothing. Every query and barrier is in sight, since the inliner
//! leaves none in a callee.

use heddle_ir::abi::SUB_GROUP_SIZE;
use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{
    Rewrite, {self},
};
use heddle_ir::{
    Args, BinaryOp, Builder, CastOp, Function, GlobalId, Kernel, Module, Op, ParamKind, Query,
    Space, SubGroupUse, Type, Value,
};

use super::callees::Variants;
use super::inline::Inliner;
use super::item::{
    Arena, FIXED_PARAMS, GROUP_IDS, IDS, LANE, ROW, {self},
};
use super::plan::{Machine, Request};
use super::{ArgumentFact, BlockLayout, Error, Facts};
use crate::analysis::alias::has_foreign_pointers;
use crate::analysis::linear::split_offset;
use crate::analysis::range::Range;
use crate::env::{Contents, Env, Home, INDEX_LIMIT, Object};
use crate::scalar;

pub struct Bound<'m> {
    pub func: Function,
    pub env: Env<'m>,
    /// For each parameter after the fixed ones, its offset in the launch block.
    pub cells: Vec<u32>,
    pub arena: Arena,
    /// Whether the ids are those within a group.
    pub grouped: bool,
    /// How many values each id takes.
    pub extent: [Option<u64>; 3],
    pub uses_local_size: bool,
    pub machine: Machine,
}

pub fn run<'m>(
    module: &'m Module,
    kernel: &Kernel,
    addresses: &[u64],
    facts: &Facts,
    request: &Request,
) -> Result<(Bound<'m>, Variants<'m>), Error> {
    let sub_groups = module.sub_group_use(&module.functions[kernel.function]);
    let mut env = Env { reach: facts.reach.max(INDEX_LIMIT), sub_groups, ..Env::default() };
    add_variables(&mut env, module, addresses);
    let layout = BlockLayout::new(kernel);
    let block = env.add_object(Space::Constant, Home::InBlock(0));
    env.objects[block].readable = layout.size.into();
    let (source, binder) = (&module.functions[kernel.function], Binder { facts, block });
    let mut func = edit::wrap(source, &[Type::I64; FIXED_PARAMS], |b| {
        let bind = |(index, ty): (usize, Type)| {
            let (kind, fact) = (kernel.params[index].kind, facts.arguments[index]);
            binder.argument(b, &mut env, kind, layout.arguments[index], fact, ty)
        };
        edit::param_types(source).into_iter().enumerate().map(bind).collect()
    });
    scalar::promote_slots(&mut func, &env);
    let mut inliner = Inliner::new(module);
    inliner.expand(&mut func, &mut env)?;
    env.has_foreign_pointers = inliner.has_foreign_pointers || has_foreign_pointers(&func);
    let callee_env = env.clone();

    let mut arena = Arena::default();
    let order = Cfg::new(&func).order;
    let ops = || edit::insts(&func, &order).map(|value| func.op(value));
    let (has_barriers, alone) = (ops().any(|op| op == Op::Barrier), facts.local == [1; 3]);
    let grouped = place_local_memory(&func, &mut env, module, &mut arena)
        || !facts.even
        || sub_groups != SubGroupUse::None
        || has_barriers && !alone;
    let global = |query| {
        matches!(query, Query::WorkDim | Query::GlobalId | Query::GlobalSize | Query::GlobalOffset)
    };
    let uses_local_size = grouped
        || has_barriers
        || ops().any(|op| matches!(op, Op::Query(query, _) if !global(query)));

    edit::rewrite(&mut func, &order, |b, value| match b.func.op(value) {
        Op::Query(query, dim) => Rewrite::Replace(binder.query(b, query, dim.into(), grouped)),
        Op::Barrier if alone => Rewrite::Remove,
        Op::Printf => Rewrite::Replace(binder.printf(b, value)),
        _ => Rewrite::Keep,
    });
    let extent = if grouped { facts.local.map(Some) } else { facts.global };
    env.ranges = binder.fixed_ranges(extent);
    let (cells, machine) = (Vec::new(), request.machine_for(extent, sub_groups));
    let mut bound = Bound { func, env, cells, arena, grouped, extent, uses_local_size, machine };
    bound.read_cells(facts);
    scalar::clean(&mut bound.func, &bound.env);
    scalar::optimize(&mut bound.func, &bound.env);
    // Unrolling may have made more offsets constant.
    if bound.read_cells(facts) {
        scalar::clean(&mut bound.func, &bound.env);
    }
    bound.func = edit::compact(&bound.func);
    log::trace!("{}", bound.func);
    Ok((bound, Variants::new(inliner, callee_env, machine.register_lanes)))
}

fn add_variables<'m>(env: &mut Env<'m>, module: &'m Module, addresses: &[u64]) {
    for ((id, global), &address) in module.globals.iter().zip(addresses) {
        // A local variable gets its place once the kernel is known to use it.
        let home =
            if global.space == Space::Local { Home::Arena(0) } else { Home::Address(address) };
        env.add_object(global.space, home);
        if global.space == Space::Constant {
            env.objects[id].contents = Contents::Initial(global);
        }
        env.reach = env.reach.max(global.size);
    }
}

/// Tells whether the kernel uses any.
fn place_local_memory(func: &Function, env: &mut Env, module: &Module, arena: &mut Arena) -> bool {
    let order = Cfg::new(func).order;
    let local = |value: Value| match func.op(value) {
        Op::Global(id) if env.objects[id].space == Space::Local => Some(id),
        _ => None,
    };
    let mut used: Vec<GlobalId> =
        order.iter().flat_map(|&b| edit::uses(func, b)).filter_map(local).collect();
    used.sort_unstable();
    used.dedup();
    for &id in &used {
        if let Some(global) = module.globals.get(id) {
            env.objects[id].home = Home::Arena(arena.take(global.size, global.align));
        }
    }
    !used.is_empty()
}

struct Binder<'a> {
    facts: &'a Facts,
    block: GlobalId,
}

impl Binder<'_> {
    fn read(&self, b: &mut Builder, offset: u32, ty: Type) -> Value {
        let block = b.func.floating(Op::Global(self.block), Type::ptr(Space::Constant));
        let address = b.ptr_offset(block, offset.into());
        b.load(ty, address)
    }

    fn argument(
        &self,
        b: &mut Builder,
        env: &mut Env,
        kind: ParamKind,
        offset: u32,
        fact: ArgumentFact,
        ty: Type,
    ) -> Value {
        let (space, home) = match (kind, fact) {
            (_, ArgumentFact::Value(bits)) => return b.func.constant(ty, bits),
            (ParamKind::Scalar { .. } | ParamKind::Sampler, _) => return self.read(b, offset, ty),
            (ParamKind::Aggregate { .. } | ParamKind::Image(..), _) => {
                (Space::Constant, Home::InBlock(offset))
            }
            (ParamKind::Pointer(Space::Local), _) => (Space::Local, Home::ArenaIndirect(offset)),
            (ParamKind::Pointer(space), _) => (space, Home::Indirect(offset)),
        };
        let id = env.add_object(space, home);
        let Object { class, contents, readable, .. } = &mut env.objects[id];
        match fact {
            ArgumentFact::Buffer(number) => *class = u32::MAX - number,
            ArgumentFact::Image(format) => *contents = Contents::Format(format),
            _ => {}
        }
        if matches!(home, Home::InBlock(_)) {
            *readable = BlockLayout::argument_size(kind).into();
        }
        env.address(b.func, id)
    }

    fn number(&self, b: &mut Builder, known: Option<u64>, table: u32, dim: usize) -> Value {
        match known {
            Some(number) => b.func.constant(Type::I64, number),
            None => self.read(b, table + 8 * dim as u32, Type::I64),
        }
    }

    fn groups(&self, dim: usize) -> Option<u64> {
        self.facts.global[dim].map(|size| size.div_ceil(self.group_step(dim)))
    }

    /// The facts hold zero for a kernel that does not depend on the local size.
    fn group_step(&self, dim: usize) -> u64 {
        self.facts.enqueued_local[dim].max(1)
    }

    fn query(&self, b: &mut Builder, query: Query, dim: usize, grouped: bool) -> Value {
        let facts = self.facts;
        let step = facts.enqueued_local[dim] as i64;
        let zero = b.int(Type::I64, 0);
        let single = if grouped { facts.local[dim] == 1 } else { facts.global[dim] == Some(1) };
        let id = if single { zero } else { b.func.params()[IDS.start + dim] };
        let group_start = |b: &mut Builder| {
            let group = self.query(b, Query::GroupId, dim, grouped);
            b.binary_imm(BinaryOp::Mul, group, step)
        };
        match query {
            Query::WorkDim => b.int(Type::I64, facts.dims.into()),
            Query::GlobalSize => self.number(b, facts.global[dim], BlockLayout::GLOBAL_SIZE, dim),
            Query::GlobalOffset => {
                self.number(b, facts.offset[dim], BlockLayout::GLOBAL_OFFSET, dim)
            }
            Query::NumGroups => self.number(b, self.groups(dim), BlockLayout::NUM_GROUPS, dim),
            Query::LocalSize => b.func.constant(Type::I64, facts.local[dim]),
            Query::EnqueuedLocalSize => b.int(Type::I64, step),
            Query::GroupId if self.groups(dim) == Some(1) => zero,
            Query::GroupId if grouped => b.func.params()[GROUP_IDS.start + dim],
            Query::GroupId => b.binary_imm(BinaryOp::UDiv, id, step),
            Query::LocalId if grouped => id,
            // As a difference, so that `group * size + local` cancels to the id.
            Query::LocalId => {
                let start = group_start(b);
                b.binary(BinaryOp::Sub, id, start)
            }
            Query::SubGroupId => {
                let linear = item::linear_id(b, facts.local);
                b.binary_imm(BinaryOp::UDiv, linear, SUB_GROUP_SIZE.into())
            }
            Query::GlobalId => {
                let offset = self.query(b, Query::GlobalOffset, dim, grouped);
                let start = if grouped { group_start(b) } else { zero };
                let start = b.binary(BinaryOp::Add, start, offset);
                b.binary(BinaryOp::Add, start, id)
            }
        }
    }

    fn printf(&self, b: &mut Builder, value: Value) -> Value {
        let mut args: Args = b.func.values[value].args.clone();
        args[2] = b.resize(Type::I64, false, args[2]);
        args.insert(0, self.read(b, BlockLayout::PRINTF, Type::I64));
        let result = b.inst(Op::CallHost, Type::I64, &args);
        b.cast(CastOp::Trunc, Type::I32, result)
    }

    fn fixed_ranges(&self, extent: [Option<u64>; 3]) -> Vec<Range> {
        let mut ranges = vec![Range::ANY; FIXED_PARAMS];
        for dim in 0..3 {
            let groups = self.facts.id_limit.div_ceil(self.group_step(dim));
            ranges[IDS.start + dim] = Range::below(extent[dim].unwrap_or(self.facts.id_limit));
            ranges[GROUP_IDS.start + dim] = Range::below(self.groups(dim).unwrap_or(groups));
        }
        ranges[LANE] = Range::below(Type::MAX_LANES.into());
        ranges[ROW] = ranges[LANE];
        ranges
    }
}

impl Bound<'_> {
    /// Turns loads from fixed places in the launch block into parameters. Tells whether there
    /// were any.
    fn read_cells(&mut self, facts: &Facts) -> bool {
        let Self { func, env, cells, .. } = self;
        let order = Cfg::new(func).order;
        edit::rewrite(func, &order, |b, value| {
            let Op::Load(_) = b.func.op(value) else { return Rewrite::Keep };
            let (base, at) = split_offset(b.func, b.func.args(value)[0]);
            let Op::Global(id) = b.func.op(base) else { return Rewrite::Keep };
            let (ty, object) = (b.ty(value), &env.objects[id]);
            let inside = at >= 0 && at as u64 + u64::from(ty.bytes()) <= object.readable;
            let (Home::InBlock(start), true) = (object.home, inside) else { return Rewrite::Keep };
            let offset = start + at as u32;
            let mut known = cells.iter().zip(&b.func.params()[FIXED_PARAMS..]);
            if let Some((_, &param)) =
                known.find(|&(&cell, &param)| cell == offset && b.ty(param) == ty)
            {
                return Rewrite::Replace(param);
            }
            cells.push(offset);
            let is_size = offset < BlockLayout::PRINTF;
            env.ranges.push(if is_size {
                Range::below(facts.id_limit.saturating_add(1))
            } else {
                Range::ANY
            });
            Rewrite::Replace(b.func.add_param(b.func.entry, ty))
        })
    }
}
