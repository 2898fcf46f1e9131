//! Assembles the function that the runtime calls: loops over work-groups, and in each the regions
//! in the order that their barriers give.
//!
//! Assumes: groups need not wait for each other, and work-items between two barriers may run in any
//! order. The group's cells are read before a region's loops and written by them, so each work-item
//! sees what the region before left.

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{
    Substitution, reducible, sroa, {self},
};
use heddle_ir::{
    Args, Block, Builder, CompareOp, Function, Loc, Op, SlotData, Space, SubGroupUse, Type, Value,
};

use super::bind::Bound;
use super::callees::Variants;
use super::item::{
    FIXED_PARAMS, GROUP_IDS, {self},
};
use super::keep::Keeper;
use super::plan::{
    Decision, Plan, Request, Site, {self},
};
use super::prepare::Preparer;
use super::regions::{DONE, Split};
use super::sweep::{Span, Sweep, counted};
use super::unswitch::{
    Leaf, Step, {self},
};
use super::{Compiled, Geometry, Observer, Summary, prefetch, private, waits};
use crate::env::{Env, Home};
use crate::scalar::{
    counters, divide, licm, {self},
};

/// The trips that a loop with a barrier is taken to make.
const BARRIER_TRIPS: f64 = 16.0;

struct Assembler<'a, 'm> {
    bound: Bound<'m>,
    callees: &'a mut Variants<'m>,
    request: &'a Request,
    observe: Observer<'a>,
    keeper: Option<&'a Keeper>,
    uneven: bool,
    depths: &'a [u32],
    decisions: Vec<Decision>,
    arena_bytes: u64,
}

pub fn assemble<'m>(
    bound: Bound<'m>,
    split: Split,
    callees: &mut Variants<'m>,
    request: &Request,
    observe: Observer,
) -> Compiled {
    let spaces = [Space::Constant, Space::Generic, Space::Constant];
    let mut func = Function::new(bound.func.name.clone(), &spaces.map(Type::ptr), &[]);
    let mut b = Builder::at_entry(&mut func);
    let (block, corners) = (b.func.params()[0], b.func.params()[2]);
    let read = |b: &mut Builder, base: Value, offset: u32, ty: Type| {
        let address = b.ptr_offset(base, offset.into());
        b.load(ty, address)
    };
    let spans: [Span; 3] =
        [0, 16, 32].map(|at| [at, at + 8].map(|at| read(&mut b, corners, at, Type::I64)));
    let mut args: Args = (0..FIXED_PARAMS).map(|_| b.int(Type::I64, 0)).collect();
    let types = edit::param_types(&bound.func).split_off(FIXED_PARAMS);
    args.extend(bound.cells.iter().zip(types).map(|(&offset, ty)| read(&mut b, block, offset, ty)));

    let (regions, arena_bytes) = (split.regions.len(), bound.arena.used);
    let (keeper, uneven) = (split.keeper.as_ref(), split.uneven);
    let mut assembler = Assembler {
        bound,
        callees,
        request,
        observe,
        keeper,
        uneven,
        depths: &split.depths,
        decisions: Vec::new(),
        arena_bytes,
    };
    let geometry = if assembler.bound.grouped {
        counted(&mut b, spans[2], 1, |b, z| {
            counted(b, spans[1], 1, |b, y| {
                counted(b, spans[0], 1, |b, x| {
                    args[GROUP_IDS].copy_from_slice(&[x, y, z]);
                    assembler.group(b, split.regions, &args);
                });
            });
        });
        Geometry::Groups
    } else {
        Geometry::Items(assembler.sweep(&mut b, &split.regions[0], Site::ONLY, Some(spans), &args))
    };
    b.ret(&[]);

    let Assembler { bound: Bound { mut env, uses_local_size, .. }, decisions, arena_bytes, .. } =
        assembler;
    (env.ranges, env.pure) = Default::default();
    if let Some(keeper) = keeper {
        state_to_registers(&mut func, &env, keeper);
    }
    let mut functions = std::mem::take(&mut callees.functions);
    let entry = functions.push(func);
    functions.values_mut().for_each(|func| finish(func, &env));
    if geometry == Geometry::Groups {
        prefetch::run(&mut functions[entry]);
    }
    let kept = keeper.map(|keeper| keeper.kept).unwrap_or_default();
    Compiled {
        functions,
        entry,
        summary: Summary {
            machine: request.machine,
            geometry,
            arena_bytes,
            uses_local_size,
            decisions,
            regions,
            kept,
        },
    }
}

impl Assembler<'_, '_> {
    fn group(&mut self, b: &mut Builder, regions: Vec<Function>, args: &[Value]) {
        let Some(keeper) = self.keeper else {
            self.sweep(b, &regions[0], Site::ONLY, None, args);
            return;
        };
        let starts: Vec<Block> = regions.iter().map(|_| b.func.add_block()).collect();
        let done = b.func.add_block();
        b.jump(starts[0]);
        for (number, region) in regions.into_iter().enumerate() {
            b.block = starts[number];
            // Every work-item sees the cells as the region before left them.
            let mut args = Args::from_slice(args);
            for (cell, &ty) in keeper.cells.iter().enumerate() {
                let address = keeper.in_state(b, Keeper::cell_offset(cell));
                args.push(b.load(ty, address));
            }
            let (next, none) = (keeper.in_state(b, 0), b.int(Type::I32, DONE));
            b.store(next, none);
            let step = unswitch::run(region, keeper, &self.bound.env);
            self.step(b, step, number, &args, &|next| {
                usize::try_from(next).map_or(done, |next| starts[next])
            });
        }
        b.block = done;
    }

    fn step(
        &mut self,
        b: &mut Builder,
        step: Step,
        region: usize,
        args: &[Value],
        start: &dyn Fn(i64) -> Block,
    ) {
        match step {
            Step::Choose(choice) => {
                let (test, sides) = *choice;
                let (holds, blocks) =
                    (edit::inline(b, &test, args)[0], [(); 2].map(|()| b.func.add_block()));
                b.branch(holds, blocks[0], blocks[1]);
                for (side, block) in sides.into_iter().zip(blocks) {
                    b.block = block;
                    self.step(b, side, region, args, start);
                }
            }
            Step::Sweep(leaf) => {
                let Leaf { item, tail, mut exits } = *leaf;
                if let Some(item) = item {
                    let depth = if exits.iter().all(|&exit| exit == DONE) {
                        0
                    } else {
                        self.depths[region]
                    };
                    self.sweep(
                        b,
                        &item,
                        Site { region, runs: BARRIER_TRIPS.powi(depth as i32) },
                        None,
                        args,
                    );
                }
                edit::inline(b, &tail, args);
                exits.extend(self.uneven.then_some(DONE));
                let address = self.keeper.expect("barriers").in_state(b, 0);
                let (next, last) = (b.load(Type::I32, address), exits.pop_first().unwrap_or(DONE));
                for exit in exits {
                    let (taken, other) =
                        (b.compare_imm(CompareOp::Eq, next, exit), b.func.add_block());
                    b.branch(taken, start(exit), other);
                    b.block = other;
                }
                b.jump(start(last));
            }
        }
    }

    /// Runs an item function over `spans`, or else over the whole group.
    fn sweep(
        &mut self,
        b: &mut Builder,
        item: &Function,
        site: Site,
        spans: Option<[Span; 3]>,
        args: &[Value],
    ) -> Plan {
        let Bound { env, extent, arena, grouped, .. } = &mut self.bound;
        let arrays = self.keeper.map_or(&[][..], |keeper| &keeper.arrays);
        let mut arena = *arena;
        let mut yielding = (env.sub_groups != SubGroupUse::None).then(|| item.clone());
        yielding.take_if(|item| !waits::add_yields(item, env));
        if let Some(item) = &mut yielding {
            let local = extent.map(|size| size.expect("the local size is known"));
            private::lay_out_for_group(item, |_| true, local, env, &mut arena);
        }
        let item = yielding.as_ref().unwrap_or(item);
        let mut preparer = Preparer {
            env,
            item,
            extent: *extent,
            grouped: *grouped,
            arena,
            arrays,
            known: Vec::new(),
        };
        let decision = plan::decide(&mut preparer, self.request, self.decisions.len(), site);
        let plan = decision.chosen.plan;
        let mut sweep =
            Sweep::new(&mut preparer, plan, self.request.machine.register_lanes, self.callees);
        if yielding.is_some() {
            sweep.take_turns(&mut preparer, plan.order);
        }
        let (zero, extent) = (b.int(Type::I64, 0), preparer.extent(plan.order));
        let spans = std::array::from_fn(|dim| match (spans, extent[dim]) {
            (None, Some(size)) | (_, Some(size @ 1)) => [zero, b.func.constant(Type::I64, size)],
            (spans, _) => spans.expect("the local size is known")[dim],
        });
        sweep.emit(b, spans, args);
        (self.observe)(&mut preparer, self.request.machine, &decision, &sweep.body);
        self.arena_bytes = self.arena_bytes.max(sweep.arena_bytes);
        self.decisions.push(decision);
        plan
    }
}

fn state_to_registers(func: &mut Function, env: &Env, keeper: &Keeper) {
    let size = Keeper::cell_offset(keeper.cells.len()) as u64;
    let slot = func.add_slot(SlotData { name: String::new(), size, align: 8, loc: Loc::NONE });
    let mut substitution = Substitution::default();
    substitution.insert(env.address(func, keeper.state), slot);
    substitution.apply(func);
    sroa::run(func);
}

/// The last passes, after which the function is what a back end takes.
fn finish(func: &mut Function, env: &Env) {
    scalar::clean(func, env);
    reducible::run(func);
    divide::run(func);
    locate_objects(func, env);
    counters::extend(func);
    licm::run(func, env);
    scalar::clean(func, env);
    *func = edit::compact(func);
}

/// Replaces the objects that the function names by their addresses.
fn locate_objects(func: &mut Function, env: &Env) {
    let order = Cfg::new(func).order;
    let named = |value: &Value| matches!(func.op(*value), Op::Global(_));
    let mut used: Vec<Value> =
        order.iter().flat_map(|&block| edit::uses(func, block)).filter(named).collect();
    used.sort_unstable();
    used.dedup();
    let mut substitution = Substitution::default();
    item::prepend(func, |b| {
        for value in used {
            let (Op::Global(id), ty) = (b.func.op(value), b.ty(value)) else { continue };
            let in_block =
                |b: &mut Builder, offset: u32| b.ptr_offset(b.func.params()[0], offset.into());
            let address = match env.objects[id].home {
                Home::Address(address) => b.func.constant(ty, address),
                Home::InBlock(offset) => in_block(b, offset),
                Home::Indirect(offset) => {
                    let cell = in_block(b, offset);
                    b.load(ty, cell)
                }
                Home::Arena(offset) => b.ptr_offset(b.func.params()[1], offset as i64),
                Home::ArenaIndirect(offset) => {
                    let cell = in_block(b, offset);
                    let offset = b.load(Type::I64, cell);
                    b.ptr_add(b.func.params()[1], offset)
                }
                Home::GroupState => unreachable!("the state is a slot by now"),
            };
            substitution.insert(value, b.bitcast(ty, address));
        }
    });
    substitution.apply(func);
}
