//! Legal code: SSA form in which every value is one register and nearly every operation is one
//! instruction. The legalizer makes it, and both back ends consume it.
//!
//! No edge of a branch has arguments or leads to a block with another predecessor.

mod build;
mod fold;
mod frame;
mod known;
mod op;

pub use build::{Address, Builder};
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
pub use frame::{MAX_FRAME_BYTES, Stashes};
use heddle_ir::{Effect, Loc};
pub use op::{Conversion, Lane, MemoryOp, Op, PackedOp, Shuffle, Ty, WORDS, Words};
use smallvec::SmallVec;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

impl Loop {
    /// Stands for the function as a whole.
    pub const ROOT: Self = Self(0);
}

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Ty,
    pub effect: Effect,
    /// Which register's worth of work-items it serves. Only a hint for the scheduler.
    pub part: u8,
    /// How many top bits of each lane were found to be zero when it was made.
    pub zero_bits: u8,
    /// The entry for a floating value.
    pub block: Block,
    /// Accesses run in the order of their phases, and in any order within one.
    pub phase: u32,
    pub loc: Loc,
    pub args: Values,
}

#[derive(Clone, Debug, Default)]
pub enum Terminator {
    Jump(Block, Vec<Value>),
    Branch(Value, [Block; 2]),
    #[default]
    Return,
}

impl Terminator {
    pub fn uses(&self) -> &[Value] {
        match self {
            Self::Jump(_, args) => args,
            Self::Branch(condition, _) => std::slice::from_ref(condition),
            Self::Return => &[],
        }
    }

    pub fn successors(&self) -> &[Block] {
        match self {
            Self::Jump(block, _) => std::slice::from_ref(block),
            Self::Branch(_, blocks) => blocks,
            Self::Return => &[],
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub term: Terminator,
    pub cold: bool,
    /// The innermost loop that holds it.
    pub within: Loop,
    /// Its place in the function's order.
    pub position: u32,
}

#[derive(Clone, Debug, Default)]
pub struct LoopData {
    pub parent: Loop,
    /// The only block outside that jumps to the header.
    pub preheader: Block,
    /// The positions of its blocks, starting with the header.
    pub positions: std::ops::Range<u32>,
    /// No loop within it is hot.
    pub innermost: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub has_mask_registers: bool,
    /// The 32-bit lanes in a register.
    pub register_lanes: u8,
    /// The entry comes first, loops have no gaps, and only back edges lead backward.
    pub order: Vec<Block>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub loops: PrimaryMap<Loop, LoopData>,
    pub values: PrimaryMap<Value, Inst>,
    pub vectors: Vec<Words>,
    /// The memory that `Op::Frame` addresses.
    pub frame_bytes: u32,
    pub frame_align: u32,
}

impl Function {
    pub fn op(&self, value: Value) -> Op {
        self.values[value].op
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.values[value].ty
    }

    pub fn arg(&self, value: Value, index: usize) -> Value {
        self.values[value].args[index]
    }

    pub fn register_bytes(&self) -> u8 {
        self.register_lanes * 4
    }

    /// The innermost loop that holds a value's definition.
    pub fn loop_of(&self, value: Value) -> Loop {
        self.blocks[self.values[value].block].within
    }

    /// The words of a vector constant, or of a scalar one repeated.
    pub fn words(&self, value: Value) -> Option<Words> {
        match self.op(value) {
            Op::Vector(index) => Some(self.vectors[index as usize]),
            Op::Const(bits) => Some(repeat(self.ty(value), bits)),
            _ => None,
        }
    }

    /// The bits of a constant that is the same in every lane of `ty`.
    pub fn constant(&self, ty: Ty, value: Value) -> Option<u64> {
        match self.op(value) {
            Op::Const(bits) => Some(bits),
            Op::Vector(index) => {
                let words = &self.vectors[index as usize];
                let bits = lane(ty, words, 0);
                (*words == repeat(ty, bits)).then_some(bits)
            }
            _ => None,
        }
    }

    pub fn is_zero(&self, value: Value) -> bool {
        self.constant(Ty::I32, value) == Some(0)
    }

    pub fn is_ones(&self, value: Value) -> bool {
        match self.op(value) {
            Op::Const(bits) => bits == self.ty(value).ir().ones(),
            _ => self.words(value) == Some([u32::MAX; _]),
        }
    }

    /// A scalar constant, read as a signed number.
    pub fn signed(&self, value: Value) -> Option<i64> {
        match self.op(value) {
            Op::Const(bits) => Some(self.ty(value).ir().signed(bits)),
            _ => None,
        }
    }

    /// Unlinks the instructions that nothing needs, and counts the uses of each value.
    pub fn sweep(&mut self) -> SecondaryMap<Value, u32> {
        let mut uses: SecondaryMap<Value, u32> = SecondaryMap::new();
        uses.resize(self.values.len());
        for &block in self.order.iter().rev() {
            let block = &mut self.blocks[block];
            block.term.uses().iter().for_each(|&value| uses[value] += 1);
            let mut kept = block.insts.len();
            for index in (0..kept).rev() {
                let value = block.insts[index];
                let inst = &self.values[value];
                if uses[value] > 0 || inst.effect == Effect::Writes {
                    inst.args.iter().for_each(|&arg| uses[arg] += 1);
                    kept -= 1;
                    block.insts[kept] = value;
                }
            }
            block.insts.drain(..kept);
        }
        uses
    }

    /// The functions that it calls.
    pub fn callees(&self) -> impl Iterator<Item = heddle_ir::FuncId> + '_ {
        self.values.values().filter_map(|inst| match inst.op {
            Op::Call(callee) => Some(callee),
            _ => None,
        })
    }
}

/// A register with these bits in every lane.
pub fn repeat(ty: Ty, bits: u64) -> Words {
    std::array::from_fn(|word| (bits >> (word as u32 * 32 % ty.bits())) as u32)
}

pub fn lane(ty: Ty, words: &Words, lane: usize) -> u64 {
    if ty.is_64_bit() {
        u64::from(words[2 * lane]) | u64::from(words[2 * lane + 1]) << 32
    } else {
        words[lane].into()
    }
}
