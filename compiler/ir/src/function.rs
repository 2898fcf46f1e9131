//! Functions: blocks of instructions, each of which is also the value that it defines.
//!
//! Passes unlink instructions and blocks but never free them, so handles stay valid. Only the
//! blocks that the entry reaches are part of the function, and no edge leads to the entry.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{GlobalId, Loc, Op, Space, Type, debug};

/// Declares a typed index.
macro_rules! handle {
    ($(#[$meta:meta])* $name:ident, $prefix:literal) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    };
}
pub(crate) use handle;

handle!(Value, "%");
handle!(Block, "b");
handle!(Slot, "slot");
handle!(Var, "var");
handle!(
    /// A list with one number for each lane.
    Lanes,
    "lanes"
);

pub type Args = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    /// The build options let this float operation round differently.
    pub relaxed: bool,
    pub loc: Loc,
    pub args: Args,
}

impl Inst {
    pub fn new(op: Op, ty: Type, args: &[Value]) -> Self {
        Self { op, ty, relaxed: false, loc: Loc::NONE, args: Args::from_slice(args) }
    }
}

/// A jump to `block` that gives each of its parameters a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub block: Block,
    pub args: Args,
}

impl Edge {
    pub fn new(block: Block, args: &[Value]) -> Self {
        Self { block, args: Args::from_slice(args) }
    }
}

impl From<Block> for Edge {
    fn from(block: Block) -> Self {
        Self::new(block, &[])
    }
}

#[derive(Clone, Debug)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge if the one-lane `i1` is true.
    Branch(Value, [Edge; 2]),
    Return(Args),
}

impl Default for Terminator {
    fn default() -> Self {
        Self::Return(Args::new())
    }
}

impl Terminator {
    #[inline]
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) => &[],
        }
    }

    #[inline]
    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) => &mut [],
        }
    }

    /// The condition or the returned values: what it uses apart from the arguments of edges.
    #[inline]
    pub fn operands(&self) -> &[Value] {
        match self {
            Self::Jump(_) => &[],
            Self::Branch(condition, _) => std::slice::from_ref(condition),
            Self::Return(values) => values,
        }
    }

    /// Every value that it uses.
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        self.operands().iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        match self {
            Self::Jump(_) => {}
            Self::Branch(condition, _) => *condition = map(*condition),
            Self::Return(values) => values.iter_mut().for_each(|value| *value = map(*value)),
        }
        for edge in self.edges_mut() {
            edge.args.iter_mut().for_each(|value| *value = map(*value));
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub term: Terminator,
    /// Seldom runs, so its code belongs out of the way.
    pub cold: bool,
    /// On a loop's header: the count that the source asks to unroll by, or `u32::MAX` for "fully".
    pub unroll: Option<u32>,
}

/// A private variable in memory.
#[derive(Clone, Debug)]
pub struct SlotData {
    /// Its name in the source, or empty for a temporary.
    pub name: String,
    pub size: u64,
    pub align: u32,
    pub loc: Loc,
}

/// What the source asks for. The optimizer may do otherwise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    #[default]
    Auto,
    Always,
    Never,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub results: Vec<Type>,
    pub entry: Block,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub values: PrimaryMap<Value, Inst>,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub lanes: PrimaryMap<Lanes, Box<[u64]>>,
    pub vars: PrimaryMap<Var, Type>,
    /// False for a declaration, of which only the name and the signature count.
    pub defined: bool,
    /// Other units of a program may refer to it by name.
    pub exported: bool,
    pub inlining: Inlining,
    /// Its values are those that the front end made, so a copy with new numbers has none.
    pub debug: Option<Arc<debug::FunctionInfo>>,
    floating: FxHashMap<(Op, Type), Value>,
    lane_lists: FxHashMap<Box<[u64]>, Lanes>,
}

impl Function {
    /// A function whose entry block returns nothing yet.
    pub fn new(name: impl Into<String>, params: &[Type], results: &[Type]) -> Self {
        let mut blocks = PrimaryMap::new();
        let entry = blocks.push(BlockData::default());
        let mut func = Self {
            name: name.into(),
            results: results.to_vec(),
            entry,
            blocks,
            values: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            lanes: PrimaryMap::new(),
            vars: PrimaryMap::new(),
            defined: true,
            exported: false,
            inlining: Inlining::Auto,
            debug: None,
            floating: FxHashMap::default(),
            lane_lists: FxHashMap::default(),
        };
        for &ty in params {
            func.add_param(entry, ty);
        }
        func
    }

    /// Whether it is of the built-in library, whose code has no place in the user's source.
    pub fn is_library(&self) -> bool {
        self.values.values().all(|inst| inst.loc == Loc::NONE)
    }

    #[inline]
    pub fn params(&self) -> &[Value] {
        &self.blocks[self.entry].params
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.values.push(Inst::new(Op::Param, ty, &[]));
        self.blocks[block].params.push(param);
        param
    }

    /// Adds an instruction at the end of a block.
    #[inline]
    pub fn append(&mut self, block: Block, inst: Inst) -> Value {
        let value = self.values.push(inst);
        self.blocks[block].insts.push(value);
        value
    }

    /// The one value for an operation that stands in no block.
    pub fn floating(&mut self, op: Op, ty: Type) -> Value {
        debug_assert!(op.is_floating());
        *self.floating.entry((op, ty)).or_insert_with(|| self.values.push(Inst::new(op, ty, &[])))
    }

    /// Makes each `Op::Global` refer to another variable.
    pub fn rename_globals(&mut self, rename: impl Fn(GlobalId) -> GlobalId) {
        for ((mut op, ty), value) in std::mem::take(&mut self.floating) {
            if let Op::Global(id) = &mut op {
                *id = rename(*id);
                self.values[value].op = op;
            }
            self.floating.entry((op, ty)).and_modify(|old| *old = value.min(*old)).or_insert(value);
        }
    }

    /// A constant with the low bits of `bits` in every lane.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.floating(Op::Const(bits & ty.ones()), ty)
    }

    /// A constant with one number for each lane of `ty`.
    pub fn constant_lanes(&mut self, ty: Type, lanes: &[u64]) -> Value {
        let lanes: SmallVec<[u64; 16]> = lanes.iter().map(|bits| bits & ty.ones()).collect();
        if lanes.iter().all(|&bits| bits == lanes[0]) {
            return self.constant(ty, lanes[0]);
        }
        let list = self.lane_list(&lanes);
        self.floating(Op::ConstLanes(list), ty)
    }

    /// The one handle for this list.
    pub fn lane_list(&mut self, lanes: &[u64]) -> Lanes {
        if let Some(&list) = self.lane_lists.get(lanes) {
            return list;
        }
        let list = self.lanes.push(lanes.into());
        self.lane_lists.insert(lanes.into(), list);
        list
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.floating(Op::Undef, ty)
    }

    /// Adds a private variable and gives its address.
    pub fn add_slot(&mut self, data: SlotData) -> Value {
        let slot = self.slots.push(data);
        self.floating(Op::Slot(slot), Type::ptr(Space::Private))
    }

    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self.values[value].op
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        &self.values[value].args
    }

    /// The bits of a constant that is the same in every lane.
    #[inline]
    pub fn as_const(&self, value: Value) -> Option<u64> {
        match self.op(value) {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// [`Self::as_const`], read as a signed number.
    #[inline]
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        self.as_const(value).map(|bits| self.ty(value).signed(bits))
    }

    #[inline]
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        self.blocks[block].term.edges().iter().map(|edge| edge.block)
    }
}
