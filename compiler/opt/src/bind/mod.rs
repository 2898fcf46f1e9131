//! Makes a kernel into an [item function](crate::item) for the facts of a launch.
//!
//! Assumes: the [`Facts`] hold for every launch of the code, which the code cache checks. Groups
//! are forgotten only if the kernel has no local memory, sub-groups or barriers, and all are whole. A
//! barrier in a group of one orders nothing. Every query and barrier is in sight, since the inliner
//! leaves none in a callee.

pub mod inline;

use heddle_ir::abi::SUB_GROUP_SIZE;
use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Rewrite};
use heddle_ir::{
    Args, BinaryOp, Builder, CastOp, Function, GlobalId, Module, Op, ParamKind, Query, Space,
    SubGroupUse, Type, Value,
};

use crate::analysis::linear::split_offset;
use crate::env::{Contents, Env, Home, INDEX_LIMIT, Object};
use crate::facts::{ArgumentFact, BlockLayout, Facts, Input};
use crate::interval::Interval;
use crate::item::{self, Arena, FIXED_PARAMS, GROUP_IDS, IDS, LANE, ROW};

/// A kernel on its way to an item function, and what its launches share.
pub struct Bound<'m> {
    pub func: Function,
    pub env: Env<'m>,
    /// The launch block, as an object.
    block: GlobalId,
    /// For each parameter after the fixed ones, its offset in the launch block.
    pub cells: Vec<u32>,
    pub arena: Arena,
    /// Whether the ids are those within a group.
    pub grouped: bool,
    /// How many values each id takes.
    pub extent: [Option<u64>; 3],
    pub uses_local_size: bool,
}

/// Replaces the kernel's parameters by constants, objects, and loads from the launch block.
pub fn arguments(Input { module, kernel, addresses, facts }: Input<'_>) -> Bound<'_> {
    let source = &module.functions[kernel.function];
    let sub_groups = module.sub_group_use(source);
    let mut env = Env { reach: facts.reach.max(INDEX_LIMIT), sub_groups, ..Env::default() };
    add_variables(&mut env, module, addresses);
    let layout = BlockLayout::new(kernel);
    let block = env.add_object(Space::Constant, Home::InBlock(0));
    env.objects[block].readable = layout.size.into();
    let binder = Binder { facts, block };
    let func = edit::wrap(source, &[Type::I64; FIXED_PARAMS], |b| {
        let mut args = Args::new();
        for (index, ty) in edit::param_types(source).into_iter().enumerate() {
            let (kind, fact) = (kernel.params[index].kind, facts.arguments[index]);
            args.push(binder.argument(b, &mut env, kind, layout.arguments[index], fact, ty));
        }
        args
    });
    let (cells, arena, extent) = (Vec::new(), Arena::default(), facts.local.map(Some));
    Bound { func, env, block, cells, arena, grouped: true, extent, uses_local_size: true }
}

/// Decides whether groups matter, and replaces the work-item functions. Needs: calls inlined.
pub fn work_items(bound: &mut Bound, Input { module, facts, .. }: Input) {
    let Bound { func, env, arena, .. } = bound;
    let order = Cfg::new(func).order;
    let (mut has_barriers, mut asks_about_groups) = (false, false);
    for value in edit::insts(func, &order) {
        use Query::{GlobalId, GlobalOffset, GlobalSize, WorkDim};
        match func.op(value) {
            Op::Barrier => has_barriers = true,
            Op::Query(WorkDim | GlobalId | GlobalSize | GlobalOffset, _) => {}
            Op::Query(..) => asks_about_groups = true,
            _ => {}
        }
    }
    let is_alone = facts.local == [1; 3];
    let grouped = place_local_memory(func, env, module, arena)
        || !facts.even
        || env.sub_groups != SubGroupUse::None
        || has_barriers && !is_alone;

    let binder = Binder { facts, block: bound.block };
    edit::rewrite(func, &order, |b, value| match b.func.op(value) {
        Op::Query(query, dim) => Rewrite::Replace(binder.query(b, query, dim.into(), grouped)),
        Op::Barrier if is_alone => Rewrite::Remove,
        Op::Printf => Rewrite::Replace(binder.printf(b, value)),
        _ => Rewrite::Keep,
    });
    bound.grouped = grouped;
    bound.uses_local_size = grouped || has_barriers || asks_about_groups;
    bound.extent = if grouped { facts.local.map(Some) } else { facts.global };
    env.ranges = binder.fixed_ranges(bound.extent);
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

    fn fixed_ranges(&self, extent: [Option<u64>; 3]) -> Vec<Interval> {
        let mut ranges = vec![Interval::ANY; FIXED_PARAMS];
        for dim in 0..3 {
            let groups = self.facts.id_limit.div_ceil(self.group_step(dim));
            ranges[IDS.start + dim] = Interval::below(extent[dim].unwrap_or(self.facts.id_limit));
            ranges[GROUP_IDS.start + dim] = Interval::below(self.groups(dim).unwrap_or(groups));
        }
        ranges[LANE] = Interval::below(Type::MAX_LANES.into());
        ranges[ROW] = ranges[LANE];
        ranges
    }
}

/// Turns loads from fixed places in the launch block into parameters, which are read once for all
/// work-items. Tells whether there were any.
pub fn launch_block(bound: &mut Bound, facts: &Facts) -> bool {
    let Bound { func, env, cells, .. } = bound;
    let order = Cfg::new(func).order;
    edit::rewrite(func, &order, |b, value| {
        let Some(offset) = offset_in_block(b.func, env, value) else { return Rewrite::Keep };
        let ty = b.ty(value);
        for (&cell, &param) in cells.iter().zip(&b.func.params()[FIXED_PARAMS..]) {
            if cell == offset && b.ty(param) == ty {
                return Rewrite::Replace(param);
            }
        }
        cells.push(offset);
        let is_size = offset < BlockLayout::PRINTF;
        let sizes = Interval::below(facts.id_limit.saturating_add(1));
        env.ranges.push(if is_size { sizes } else { Interval::ANY });
        Rewrite::Replace(b.func.add_param(b.func.entry, ty))
    })
}

/// Where an instruction loads from the launch block, if it does so within one argument.
fn offset_in_block(func: &Function, env: &Env, value: Value) -> Option<u32> {
    let Op::Load(_) = func.op(value) else { return None };
    let (base, at) = split_offset(func, func.args(value)[0]);
    let Op::Global(id) = func.op(base) else { return None };
    let Home::InBlock(start) = env.objects[id].home else { return None };
    let end = u64::try_from(at).ok()? + u64::from(func.ty(value).bytes());
    (end <= env.objects[id].readable).then(|| start + at as u32)
}
