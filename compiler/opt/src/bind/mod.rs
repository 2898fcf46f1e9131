//! Makes a kernel into an [item function](crate::item) for the facts of a launch.
//!
//! Assumes: the [`Facts`] hold for every launch of the code, which the code cache checks.

pub mod callees;
pub mod inline;
pub mod work_items;

use heddle_ir::abi::ImageDescriptor;
use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Rewrite};
use heddle_ir::{Args, Builder, Function, GlobalId, Module, Op, ParamKind, Space, Type, Value};

use crate::analysis::linear::split_offset;
use crate::env::{Contents, Env, Home, INDEX_LIMIT, Object};
use crate::facts::{ArgumentFact, BlockLayout, Facts, Input};
use crate::interval::Interval;
use crate::item::{Arena, FIXED_PARAMS, GroupSize};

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
    pub group: GroupSize,
    pub uses_local_size: bool,
}

/// Replaces the kernel's parameters by constants, objects, and loads from the launch block.
pub fn arguments(Input { module, kernel, offsets, facts }: Input<'_>) -> Bound<'_> {
    let source = &module.functions[kernel.function];
    let sub_groups = module.sub_group_use(source);
    let (reach, sub_group_size) = (facts.reach.max(INDEX_LIMIT), kernel.sub_group_size());
    let has_own_yields = source.values.values().any(|inst| inst.op == Op::Yield);
    let mut env = Env { reach, sub_groups, has_own_yields, sub_group_size, ..Env::default() };
    add_variables(&mut env, module, offsets);
    let layout = BlockLayout::new(kernel);
    let block = env.add_object(Space::Constant, Home::InBlock(0));
    env.objects[block].size = Some(layout.size.into());
    let func = edit::wrap(source, &[Type::I64; FIXED_PARAMS], |b| {
        let mut args = Args::new();
        for (index, ty) in edit::param_types(source).into_iter().enumerate() {
            let (kind, fact) = (kernel.params[index].kind, facts.arguments[index]);
            args.push(argument(b, &mut env, block, kind, layout.arguments[index], fact, ty));
        }
        args
    });
    Bound {
        func,
        env,
        block,
        cells: Vec::new(),
        arena: Arena::default(),
        grouped: true,
        extent: facts.local,
        group: GroupSize::new(facts.local, facts.group_limit),
        uses_local_size: true,
    }
}

fn add_variables<'m>(env: &mut Env<'m>, module: &'m Module, offsets: &[u64]) {
    for ((id, global), &offset) in module.globals.iter().zip(offsets) {
        // A local variable gets its place once the kernel is known to use it.
        let home =
            if global.space == Space::Local { Home::Arena(0) } else { Home::Variable(offset) };
        env.add_object(global.space, home);
        (env.objects[id].size, env.objects[id].align) = (Some(global.size), global.align);
        if global.space == Space::Constant {
            env.objects[id].contents = Contents::Initial(global);
        }
        env.reach = env.reach.max(global.size);
    }
}

/// A cell of the launch block.
fn read(b: &mut Builder, block: GlobalId, offset: u32, ty: Type) -> Value {
    let block = b.func.floating(Op::Global(block), Type::ptr(Space::Constant));
    let address = b.ptr_offset(block, offset.into());
    b.load(ty, address)
}

fn argument(
    b: &mut Builder,
    env: &mut Env,
    block: GlobalId,
    kind: ParamKind,
    offset: u32,
    fact: ArgumentFact,
    ty: Type,
) -> Value {
    let (space, home) = match (kind, fact) {
        (_, ArgumentFact::Value(bits)) => return b.func.constant(ty, bits),
        (ParamKind::Scalar { .. } | ParamKind::Sampler, _) => return read(b, block, offset, ty),
        (ParamKind::Aggregate { .. } | ParamKind::Image(..), _) => {
            (Space::Constant, Home::InBlock(offset))
        }
        (_, ArgumentFact::Local(_)) => (Space::Local, Home::Arena(0)),
        (ParamKind::Pointer(Space::Local), _) => (Space::Local, Home::ArenaIndirect(offset)),
        (ParamKind::Pointer(space), _) => (space, Home::Indirect(offset)),
    };
    let id = env.add_object(space, home);
    let Object { class, size, align, .. } = &mut env.objects[id];
    match fact {
        ArgumentFact::Buffer(number) => *class = u32::MAX - number,
        ArgumentFact::Local(bytes) => (*size, *align) = (Some(bytes), BlockLayout::ALIGN),
        _ => {}
    }
    if matches!(home, Home::InBlock(_)) {
        *size = Some(BlockLayout::argument_size(kind).into());
    }
    if let ArgumentFact::Image(format, number) = fact {
        let cell = offset + std::mem::offset_of!(ImageDescriptor, data) as u32;
        let pixels = env.add_object(Space::Global, Home::Indirect(cell));
        env.objects[pixels].class = u32::MAX - number;
        env.objects[id].contents = Contents::Image(format, pixels);
    }
    env.address(b.func, id)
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
        env.ranges.push(match offset {
            ..BlockLayout::LOCAL_SIZE => Interval::below(facts.id_limit.saturating_add(1)),
            BlockLayout::LOCAL_SIZE..BlockLayout::PRINTF => {
                Interval::new(1, facts.group_limit as i64)
            }
            _ => Interval::ANY,
        });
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
    (end <= env.objects[id].size?).then(|| start + at as u32)
}
