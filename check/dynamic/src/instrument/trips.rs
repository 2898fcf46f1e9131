//! What happens at the end of a loop's trip: the search for endless waits, and turns in a kernel with
//! sub-groups.
//!
//! A trip is *idle* if it changes nothing that decides the loop's branches: no such parameter of the
//! header and, if one depends on a read, no memory. The next trip is then the same, unless somebody
//! else writes, and how long to hope for that is for the `idle` hook to say. A loop with a barrier or
//! a function of the sub-group depends on other work-items, and is left alone.

use heddle_ir::loops::{Flow, edge_args};
use heddle_ir::{
    Access, BinaryOp, Block, CompareOp, Edge, Function, Op, SecondaryMap, SubGroupUse, Terminator,
    Type, Value, edit,
};
use rustc_hash::FxHashSet;

use super::pass::Pass;
use super::undefined::bits_type;
use super::{Role, Site};

/// What the only latch of a loop does.
#[derive(Clone, Default)]
pub struct TripEnd {
    /// The members of a sub-group wait there for each other.
    meets: bool,
    /// The work-item lets the others run, since it may be waiting for one.
    yields: bool,
    watch: Option<Watch>,
}

#[derive(Clone)]
struct Watch {
    /// The places among the header's parameters of those that decide.
    deciding: Vec<usize>,
    reads_memory: bool,
    /// The place of the one that counts the idle trips in a row.
    counter: usize,
}

#[derive(Default)]
pub struct Trips {
    ends: SecondaryMap<Block, Option<TripEnd>>,
    /// The blocks of the loops that watch memory.
    pub counts_changes: SecondaryMap<Block, bool>,
    /// For the headers of those loops, the count of changes at the start of a trip.
    changes_before: SecondaryMap<Block, Option<Value>>,
}

impl Trips {
    /// Gives each loop that needs it one latch, which does nothing else.
    pub fn prepare(func: &mut Function, sub_groups: SubGroupUse) -> Self {
        let flow = Flow::new(func);
        let incoming = edit::incoming(func, &flow.cfg.order);
        // All are examined first, since the new blocks are not in the flow.
        let examine = |id: usize| examine(func, &flow, &incoming, id, sub_groups);
        let ends: Vec<TripEnd> = (0..flow.loops.len()).map(examine).collect();
        let mut trips = Self::default();
        for (data, mut end) in flow.loops.iter().zip(ends) {
            if let Some(watch) = &mut end.watch {
                watch.counter = func.blocks[data.header].params.len();
                add_zero_param(func, &flow, data.header);
                for &block in &data.blocks {
                    trips.counts_changes[block] |= watch.reads_memory;
                }
            }
            if end.meets || end.yields || end.watch.is_some() {
                let latch = edit::funnel(func, &data.latches, data.header);
                trips.ends[latch] = Some(end);
            }
        }
        trips
    }
}

fn add_zero_param(func: &mut Function, flow: &Flow, header: Block) {
    func.add_param(header, Type::I64);
    let (zero, mut preds) = (func.constant(Type::I64, 0), flow.cfg.preds[header].clone());
    preds.dedup();
    for pred in preds {
        let edges = func.blocks[pred].term.edges_mut().iter_mut();
        edges.filter(|edge| edge.block == header).for_each(|edge| edge.args.push(zero));
    }
}

fn examine(
    func: &Function,
    flow: &Flow,
    incoming: &SecondaryMap<Value, Vec<Value>>,
    id: usize,
    sub_groups: SubGroupUse,
) -> TripEnd {
    let data = &flow.loops[id];
    let has = |is_wanted: fn(Op) -> bool| {
        edit::insts(func, &data.blocks).any(|it| is_wanted(func.op(it)))
    };
    let meets = has(|op| matches!(op, Op::SubGroup(_)));
    let listens = has(|op| matches!(op, Op::Atomic(_) | Op::Load(Access { volatile: true, .. })));
    let end = TripEnd { meets, yields: listens && sub_groups != SubGroupUse::None, watch: None };
    let uses_image = |value: Value| {
        matches!(func.op(value), Op::Call(_))
            && func.args(value).iter().any(|&it| func.ty(it).is_ptr())
    };
    if meets || has(|op| op == Op::Barrier) || edit::insts(func, &data.blocks).any(uses_image) {
        return end;
    }

    let conditions = data.blocks.iter().flat_map(|&block| func.blocks[block].term.operands());
    let mut roots: Vec<Value> = conditions.copied().collect();
    let mut slice = slice_of(func, &data.blocks, incoming, &roots);
    let reads_memory = slice.iter().any(|&it| matches!(func.op(it), Op::Load(_) | Op::Atomic(_)));
    if reads_memory {
        // A write that changes nothing on this trip may do so with the next trip's operands.
        let writes = |&value: &Value| matches!(func.op(value), Op::Store(_) | Op::Atomic(_));
        roots.extend(edit::insts(func, &data.blocks).filter(writes));
        slice = slice_of(func, &data.blocks, incoming, &roots);
    }
    let params = &func.blocks[data.header].params;
    let deciding: Vec<usize> =
        (0..params.len()).filter(|&it| slice.contains(&params[it])).collect();
    let always_steps = |&index: &usize| {
        data.latches
            .iter()
            .all(|&latch| steps(func, params[index], edge_args(func, latch, data.header)[index]))
    };
    if deciding.iter().any(always_steps) {
        return end;
    }
    TripEnd { watch: Some(Watch { deciding, reads_memory, counter: 0 }), ..end }
}

/// The values of these blocks that the roots are computed from.
fn slice_of(
    func: &Function,
    blocks: &[Block],
    incoming: &SecondaryMap<Value, Vec<Value>>,
    roots: &[Value],
) -> FxHashSet<Value> {
    let params = blocks.iter().flat_map(|&block| func.blocks[block].params.iter().copied());
    let inside: FxHashSet<Value> = edit::insts(func, blocks).chain(params).collect();
    let (mut slice, mut work) = (FxHashSet::default(), roots.to_vec());
    while let Some(value) = work.pop() {
        if inside.contains(&value) && slice.insert(value) {
            work.extend(func.args(value).iter().chain(&incoming[value]));
        }
    }
    slice
}

/// Whether `next` is `now` plus or minus a constant other than zero.
fn steps(func: &Function, now: Value, next: Value) -> bool {
    matches!(func.op(next), Op::Binary(BinaryOp::Add | BinaryOp::Sub))
        && func.args(next)[0] == now
        && func.as_const(func.args(next)[1]).is_some_and(|step| step != 0)
}

impl Pass<'_> {
    /// At the start of each block.
    pub fn begin_trip(&mut self, block: Block) {
        if self.trips.counts_changes[block] && !self.b.func.blocks[block].params.is_empty() {
            let changes = self.load_state(Type::I64, self.hooks.places.changes);
            self.trips.changes_before[block] = Some(changes);
        }
    }

    /// The bits at an address that is safe to read, before or after a write in a watched loop.
    pub fn snapshot(&mut self, address: Value, ty: Type) -> Value {
        self.b.inst(Op::Load(Access::VOLATILE), bits_type(ty), &[address])
    }

    pub fn count_change(&mut self, before: Value, after: Value) {
        let differs = self.b.compare(CompareOp::Ne, before, after);
        let step = self.b.resize(Type::I64, false, differs);
        let changes = self.load_state(Type::I64, self.hooks.places.changes);
        let changes = self.b.binary(BinaryOp::Add, changes, step);
        self.store_state(self.hooks.places.changes, changes);
    }

    /// Before the jump that ends `block`, which already has its shadows.
    pub fn end_trip(&mut self, block: Block, back: &mut Edge) {
        let Some(TripEnd { meets, yields, watch }) = self.trips.ends[block].take() else { return };
        if meets {
            self.finish_trip_together(back.block);
        }
        if yields {
            self.give_way();
        }
        if let Some(watch) = watch {
            self.watch(&watch, back);
        }
    }

    fn watch(&mut self, watch: &Watch, back: &mut Edge) {
        let params = self.b.func.blocks[back.block].params.clone();
        let mut pairs: Vec<[Value; 2]> =
            watch.deciding.iter().map(|&it| [params[it], back.args[it]]).collect();
        if watch.reads_memory {
            let before = self.trips.changes_before[back.block].expect("a header has the counter");
            pairs.push([before, self.load_state(Type::I64, self.hooks.places.changes)]);
        }
        let mut moved = self.b.int(Type::I1, 0);
        for pair in pairs {
            let [old, new] = pair.map(|value| self.b.bitcast(bits_type(self.b.ty(value)), value));
            let difference = self.b.binary(BinaryOp::Xor, old, new);
            let differs = self.any(difference);
            moved = self.b.binary(BinaryOp::Or, moved, differs);
        }
        let [idle, give_up, again] = [(); 3].map(|()| self.b.func.add_block());
        self.b.func.blocks[idle].cold = true;
        self.b.branch(moved, back.clone(), idle);

        self.b.block = idle;
        let (site, count) =
            (self.add_site(Site::new(Role::Loop, self.b.loc)), params[watch.counter]);
        let is_hopeless = self.call(self.hooks.idle, &[site, count]);
        let is_hopeless = self.any(is_hopeless);
        self.b.branch(is_hopeless, give_up, again);

        self.b.block = give_up;
        self.end_kernel();
        self.b.func.blocks[self.b.block].term = Terminator::default();

        self.b.block = again;
        back.args[watch.counter] = self.b.binary_imm(BinaryOp::Add, count, 1);
    }
}
