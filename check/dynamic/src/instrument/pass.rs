//! The walk over a flat kernel that adds shadow values and calls of hooks.
//!
//! Blocks come in reverse postorder, so each operand's shadows exist before its use, and block
//! parameters get theirs beforehand. The kernel's own instructions stay, in their order, and only the
//! addresses of accesses change. `undef` becomes zero, so that the optimizer cannot fold a check away.

use heddle_ir::{
    Access, Annotation, Args, BinaryOp, Block, Builder, Function, Op, Query, SecondaryMap, Space,
    SubGroupUse, Terminator, Type, Value, edit,
};
use rustc_hash::FxHashSet;

use super::inventory::{Inventory, Provenance};
use super::memory::Whole;
use super::probes::Probe;
use super::sub_group::Steps;
use super::trips::Trips;
use super::undefined::{Shadow, bits_type};
use super::{EXTRA_ARGUMENTS, Hooks, Object, Role, Site, TAG_SHIFT, shortcut};

pub struct Pass<'a> {
    pub b: Builder<'a>,
    pub inventory: Inventory,
    pub hooks: &'a Hooks,
    pub state: Value,
    pub windows: Value,
    /// The accesses that may have one.
    pub shortcuts: FxHashSet<Value>,
    /// Whether each arrival at a barrier, and each work-item that goes on, calls its hook.
    pub hooks_barriers: bool,
    pub trips: Trips,
    pub steps: Steps,
    /// The kernel's own block that is being instrumented.
    pub block: Block,
    pub shadows: SecondaryMap<Value, Option<Shadow>>,
    /// Of the values whose provenance varies.
    pub tags: SecondaryMap<Value, Option<Value>>,
    /// The last vectors or structs that were read and written.
    pub wholes: [Option<Whole>; 2],
    /// How many annotations have begun and not ended.
    pub open_statements: u32,
    /// The header of the loop that evaluates the open barrier invariant.
    pub partner_loop: Option<Block>,
    pub sites: &'a mut Vec<Site>,
    /// The parameters that each block had.
    params: SecondaryMap<Block, Vec<Value>>,
    has_barriers: bool,
    /// The iterations of the loops around the block, if it has a barrier.
    pub counters: Vec<Value>,
}

/// What the steps before this one have found.
pub struct Survey {
    pub inventory: Inventory,
    pub counters: SecondaryMap<Block, Vec<Value>>,
    pub trips: Trips,
    pub sub_groups: SubGroupUse,
    pub has_async_copies: bool,
}

/// Gives the objects that the tags count.
pub fn run(
    func: &mut Function,
    survey: Survey,
    hooks: &Hooks,
    sites: &mut Vec<Site>,
) -> Vec<Object> {
    let Survey { inventory, mut counters, trips, sub_groups, has_async_copies } = survey;
    let order = inventory.order.clone();
    let waits = |op: Op| matches!(op, Op::Barrier | Op::Annotation(Annotation::Other));
    let keeps_step = sub_groups == SubGroupUse::LockStep;
    let hooks_barriers = keeps_step || has_async_copies;
    let has_barriers =
        hooks_barriers || edit::insts(func, &order).any(|value| waits(func.op(value)));
    let steps = if keeps_step { Steps::new(func) } else { Steps::default() };
    let shortcuts = shortcut::choose(func, &inventory);
    let [state, windows, local] =
        EXTRA_ARGUMENTS.map(|space| func.add_param(func.entry, Type::ptr(space)));
    func.slots.values_mut().for_each(|slot| slot.size = slot.size.saturating_mul(2));
    let mut pass = Pass {
        b: Builder::at_entry(func),
        inventory,
        hooks,
        state,
        windows,
        shortcuts,
        hooks_barriers,
        trips,
        steps,
        block: order[0],
        shadows: SecondaryMap::new(),
        tags: SecondaryMap::new(),
        wholes: [None; 2],
        open_statements: 0,
        partner_loop: None,
        sites,
        params: SecondaryMap::new(),
        has_barriers,
        counters: Vec::new(),
    };
    order[1..].iter().for_each(|&block| pass.add_params(block));
    let names_every_object = pass.names_every_object();
    for &block in &order {
        let insts = std::mem::take(&mut pass.b.func.blocks[block].insts);
        let term = std::mem::take(&mut pass.b.func.blocks[block].term);
        (pass.b.block, pass.block, pass.wholes) = (block, block, [None; 2]);
        pass.counters = std::mem::take(&mut counters[block]);
        if block == pass.b.func.entry {
            pass.start(local, names_every_object);
        }
        pass.begin_trip(block);
        insts.into_iter().for_each(|value| pass.inst(value));
        pass.terminate(term);
    }
    pass.inventory.objects
}

impl Pass<'_> {
    pub fn add_site(&mut self, site: Site) -> Value {
        self.sites.push(site);
        self.b.int(Type::I64, self.sites.len() as i64 - 1)
    }

    pub fn call(&mut self, hook: u64, args: &[Value]) -> Value {
        let mut all = Args::from_slice(&[self.b.func.constant(Type::I64, hook), self.state]);
        all.extend_from_slice(args);
        self.b.inst(Op::CallHost, Type::I64, &all)
    }

    /// Volatile, as is each access to shadow memory: the optimizer would take the value at a
    /// uniform address to be the same in all work-items.
    pub fn load_state(&mut self, ty: Type, offset: usize) -> Value {
        let at = self.b.ptr_offset(self.state, offset as i64);
        self.b.inst(Op::Load(Access::VOLATILE), ty, &[at])
    }

    pub fn store_state(&mut self, offset: usize, value: Value) {
        let at = self.b.ptr_offset(self.state, offset as i64);
        self.b.inst(Op::Store(Access::VOLATILE), Type::VOID, &[at, value]);
    }

    pub fn leave_if(&mut self, condition: Value, target: Block) {
        let next = self.b.func.add_block();
        self.b.branch(condition, target, next);
        self.b.block = next;
    }

    /// Adds a site that is reached if `failed` holds.
    pub fn reach_if(&mut self, failed: Value, role: Role, origin: Value) {
        let [report, next] = [(); 2].map(|()| self.b.func.add_block());
        self.b.func.blocks[report].cold = true;
        self.b.branch(failed, report, next);
        self.b.block = report;
        let site = self.add_site(Site::new(role, self.b.loc));
        let site = self.b.binary(BinaryOp::Or, origin, site);
        self.call(self.hooks.reach, &[site]);
        self.b.jump(next);
        self.b.block = next;
    }

    /// Zero in place of `undef`, from which the optimizer would draw conclusions.
    pub fn settled(&mut self, value: Value) -> Value {
        match self.b.func.op(value) {
            Op::Undef => self.b.int(self.b.ty(value), 0),
            _ => value,
        }
    }

    /// Puts one of the kernel's own instructions back.
    pub fn keep(&mut self, value: Value) {
        let args = self.b.func.values[value].args.clone();
        self.b.func.values[value].args = args.into_iter().map(|arg| self.settled(arg)).collect();
        self.b.func.blocks[self.b.block].insts.push(value);
    }

    pub fn tag(&mut self, pointer: Value) -> Value {
        let Provenance::Object(index) = self.inventory.provenance(pointer) else {
            return self.tags[pointer].unwrap_or_else(|| self.b.int(Type::I64, 0));
        };
        let base = self.b.bitcast(Type::I64, self.inventory.bases[index as usize - 1]);
        self.b.binary_imm(BinaryOp::Or, base, i64::from(index) << TAG_SHIFT)
    }

    fn add_params(&mut self, block: Block) {
        self.params[block] = self.b.func.blocks[block].params.clone();
        for &param in &self.params[block] {
            let func = &mut *self.b.func;
            if self.inventory.is_doubtful(param) {
                let bits = func.add_param(block, bits_type(func.ty(param)));
                self.shadows[param] =
                    Some(Shadow { bits, origin: func.add_param(block, Type::I64) });
            }
            if self.inventory.provenance(param) == Provenance::Varying {
                self.tags[param] = Some(func.add_param(block, Type::I64));
            }
        }
    }

    /// Whether no access needs its object looked up by address.
    fn names_every_object(&self) -> bool {
        let func = &*self.b.func;
        edit::insts(func, &self.inventory.order).all(|value| {
            !matches!(func.op(value), Op::Load(_) | Op::Store(_) | Op::Atomic(_))
                || matches!(self.inventory.provenance(func.args(value)[0]), Provenance::Object(_))
        })
    }

    fn linear(&mut self, id: Query, size: Query) -> Value {
        let mut sum = self.b.int(Type::I64, 0);
        for dim in (0..3).rev() {
            let [id, size] = [id, size].map(|it| self.b.inst(Op::Query(it, dim), Type::I64, &[]));
            let scaled = self.b.binary(BinaryOp::Mul, sum, size);
            sum = self.b.binary(BinaryOp::Add, scaled, id);
        }
        sum
    }

    pub fn local_id(&mut self) -> Value {
        self.linear(Query::LocalId, Query::EnqueuedLocalSize)
    }

    fn start(&mut self, local: Value, names_every_object: bool) {
        let (group, item) = (self.linear(Query::GroupId, Query::NumGroups), self.local_id());
        self.call(self.hooks.start, &[group, item, local]);
        for index in 1..self.inventory.objects.len() {
            if self.inventory.objects[index].space == Space::Local && !names_every_object {
                self.declare(self.inventory.bases[index - 1]);
            }
        }
    }

    fn declare(&mut self, base: Value) {
        let tag = self.tag(base);
        self.call(self.hooks.declare, &[tag]);
    }

    fn inst(&mut self, value: Value) {
        let inst = &self.b.func.values[value];
        if inst.loc != heddle_ir::Loc::NONE {
            self.b.loc = inst.loc;
        }
        match inst.op {
            Op::Load(_) | Op::Store(_) | Op::Atomic(_) => self.access(value),
            Op::Barrier => {
                let fences = self.fences(value);
                self.barrier(fences);
            }
            Op::SubGroup(op) => self.sub_group(value, op),
            Op::Annotation(kind) => self.annotation(value, kind),
            Op::Birth => self.declare(inst.args[0]),
            _ if let Some(probe) = Probe::of(self.b.func, value) => self.probe(value, probe),
            _ => {
                self.track_undefined(value);
                self.track_provenance(value);
                self.keep(value);
            }
        }
    }

    fn track_provenance(&mut self, value: Value) {
        if self.inventory.provenance(value) != Provenance::Varying {
            return;
        }
        self.tags[value] = match (self.b.func.op(value), self.b.func.args(value)) {
            (Op::Select, &[condition, a, b]) => {
                let (condition, a, b) = (self.settled(condition), self.tag(a), self.tag(b));
                Some(self.b.select(condition, a, b))
            }
            _ => self.inventory.parent(self.b.func, value).map(|parent| self.tag(parent)),
        };
    }

    /// Before a return.
    pub fn end_kernel(&mut self) {
        if self.has_barriers {
            let none = self.b.int(Type::I64, 0);
            self.arrive([none; 3]);
        }
    }

    fn terminate(&mut self, mut term: Terminator) {
        match term {
            Terminator::Branch(condition, _) => self.require_defined(condition, Role::Branch),
            Terminator::Return(_) => self.end_kernel(),
            Terminator::Jump(_) => {}
        }
        for edge in term.edges_mut() {
            for (param, arg) in self.params[edge.block].clone().into_iter().zip(edge.args.clone()) {
                if self.inventory.is_doubtful(param) {
                    let Shadow { bits, origin } = self.shadow(arg);
                    edge.args.extend([bits, origin]);
                }
                if self.inventory.provenance(param) == Provenance::Varying {
                    edge.args.push(self.tag(arg));
                }
            }
        }
        term.map_uses(|value| self.settled(value));
        if let Terminator::Jump(edge) = &mut term {
            self.end_trip(self.block, edge);
        }
        self.b.func.blocks[self.b.block].term = term;
    }
}
