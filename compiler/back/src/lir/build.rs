//! Builds legal code in the order of its blocks. A pure instruction is made once for all the
//! blocks that it dominates, and goes to the outermost loop where its operands are known.
//!
//! Assumes that a pure instruction neither traps nor reads memory, and that its operands dominate
//! it. Hoisting is right because loops have no gaps: an operand that comes before a loop dominates
//! its preheader. Accesses are never merged or hoisted. An address absorbs only 64-bit arithmetic,
//! which wraps as the CPU's does, and a constant only while the offset fits in 32 bits.

use std::collections::hash_map::Entry;

use heddle_ir::{BinaryOp, Effect, Loc};
use heddle_target::Target;
use rustc_hash::FxHashMap;

use super::{
    Block, BlockData, Function, Inst, Loop, LoopData, MemoryOp, Op, Terminator, Ty, Value, WORDS,
    Words,
};

/// The numbers, in a preorder of the dominator tree, of a block and of the last that it dominates.
pub type Span = (u32, u32);

type Key = (Op, Ty, [Value; 3]);

/// `base + index * scale + offset`. The index may be the constant 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Value,
    pub index: Value,
    pub scale: u8,
    pub offset: i32,
}

pub struct Builder {
    pub func: Function,
    pub block: Block,
    /// Given to each new instruction.
    pub part: u8,
    pub loc: Loc,
    /// The current block is one arm of an expansion, and dominates nothing after it.
    pub aside: bool,
    /// What has been numbered in such a block.
    local: Vec<Key>,
    /// By position.
    spans: Vec<Span>,
    within: Loop,
    phase: u32,
    phase_effect: Effect,
    numbered: FxHashMap<Key, Value>,
    floating: FxHashMap<(Op, Ty), Value>,
    vectors: FxHashMap<Words, Value>,
}

impl std::ops::Deref for Builder {
    type Target = Function;

    fn deref(&self) -> &Function {
        &self.func
    }
}

impl Builder {
    /// The first block added must be the entry.
    pub fn new(target: Target, expected_values: usize) -> Self {
        let register_lanes = target.register_lanes();
        let mut func = Function {
            has_mask_registers: target.has_avx512(),
            register_lanes,
            frame_align: 4 * u32::from(register_lanes),
            ..Function::default()
        };
        func.loops.push(LoopData { positions: 0..u32::MAX, ..LoopData::default() });
        func.values.reserve(expected_values);
        Self {
            func,
            block: Block::default(),
            part: 0,
            loc: Loc::NONE,
            aside: false,
            local: Vec::new(),
            spans: Vec::new(),
            within: Loop::ROOT,
            phase: 0,
            phase_effect: Effect::None,
            numbered: FxHashMap::with_capacity_and_hasher(expected_values, Default::default()),
            floating: FxHashMap::default(),
            vectors: FxHashMap::default(),
        }
    }

    pub fn add_block(&mut self, cold: bool) -> Block {
        self.func.blocks.push(BlockData { cold, ..BlockData::default() })
    }

    pub fn add_param(&mut self, block: Block, ty: Ty) -> Value {
        let param = self.create(block, Op::Param, ty, &[]);
        self.func.blocks[block].params.push(param);
        param
    }

    /// Makes `block` the next in the order, and the current one.
    pub fn start(&mut self, block: Block, span: Span) {
        self.func.blocks[block].position = self.func.order.len() as u32;
        self.func.blocks[block].within = self.within;
        self.func.order.push(block);
        self.spans.push(span);
        for key in self.local.drain(..) {
            self.numbered.remove(&key);
        }
        self.block = block;
    }

    /// Starts a block that is part of the same block of the IR as the current one.
    pub fn resume(&mut self, block: Block) {
        self.start(block, self.spans[self.spans.len() - 1]);
    }

    pub fn end(&mut self, term: Terminator) {
        self.func.blocks[self.block].term = term;
    }

    /// Says that the next block is a loop's header.
    pub fn enter_loop(&mut self, preheader: Block, cold: bool) {
        let positions = self.func.order.len() as u32..u32::MAX;
        self.func.loops[self.within].innermost &= cold;
        let data = LoopData { parent: self.within, preheader, positions, innermost: true };
        self.within = self.func.loops.push(data);
    }

    pub fn leave_loop(&mut self) {
        self.func.loops[self.within].positions.end = self.func.order.len() as u32;
        self.within = self.func.loops[self.within].parent;
    }

    pub fn is_cold(&self) -> bool {
        self.blocks[self.block].cold
    }

    fn create(&mut self, block: Block, op: Op, ty: Ty, args: &[Value]) -> Value {
        let (effect, part, phase) = (Effect::None, self.part, self.phase);
        self.func.values.push(Inst {
            op,
            ty,
            effect,
            part,
            zero_bits: 0,
            block,
            phase,
            loc: self.loc,
            args: args.into(),
        })
    }

    fn floating(&mut self, op: Op, ty: Ty) -> Value {
        if let Some(&value) = self.floating.get(&(op, ty)) {
            return value;
        }
        let value = self.create(Block::default(), op, ty, &[]);
        self.floating.insert((op, ty), value);
        value
    }

    pub fn undef(&mut self, ty: Ty) -> Value {
        self.floating(Op::Undef, ty)
    }

    /// The low bits of `bits` in every lane.
    pub fn bits(&mut self, ty: Ty, bits: u64) -> Value {
        if ty.vector {
            self.vector(super::repeat(ty, bits))
        } else {
            self.floating(Op::Const(bits & ty.ir().ones()), ty)
        }
    }

    pub fn int(&mut self, ty: Ty, value: i64) -> Value {
        self.bits(ty, value as u64)
    }

    pub fn float(&mut self, ty: Ty, value: f64) -> Value {
        self.bits(ty, heddle_ir::eval::from_f64(ty.ir(), value))
    }

    pub fn vector(&mut self, mut words: Words) -> Value {
        let count = usize::from(self.register_lanes);
        (count..WORDS).step_by(count).for_each(|copy| words.copy_within(..count, copy));
        if let Some(&value) = self.vectors.get(&words) {
            return value;
        }
        let op = Op::Vector(self.func.vectors.len() as u32);
        self.func.vectors.push(words);
        let value = self.create(Block::default(), op, Ty::I32S, &[]);
        self.vectors.insert(words, value);
        value
    }

    /// A vector constant from its lanes.
    pub fn lanes(&mut self, ty: Ty, lane: impl Fn(usize) -> u64) -> Value {
        let (per_lane, count) = (ty.bits() as usize / 32, self.register_lanes as usize);
        self.vector(std::array::from_fn(|word| {
            (lane(word % count / per_lane) >> (word % per_lane * 32)) as u32
        }))
    }

    /// A constant mask for lanes of `ty`.
    pub fn mask(&mut self, ty: Ty, is_set: impl Fn(usize) -> bool) -> Value {
        if !self.has_mask_registers {
            return self.lanes(ty, |lane| u64::from(is_set(lane)).wrapping_neg());
        }
        let lanes = WORDS * 32 / ty.bits() as usize;
        self.bits(Ty::MASK, (0..WORDS).map(|bit| u64::from(is_set(bit % lanes)) << bit).sum())
    }

    /// Reserves memory in the frame and gives its address. A frame that outgrows 32 bits stays at
    /// the greatest size, for [`Function::frame_fits`] to refuse.
    pub fn allocate(&mut self, bytes: u64, align: u32) -> Value {
        let offset = self.frame_bytes.checked_next_multiple_of(align.max(1)).unwrap_or(u32::MAX);
        self.func.frame_bytes = offset.saturating_add(u32::try_from(bytes).unwrap_or(u32::MAX));
        self.func.frame_align = self.frame_align.max(align);
        self.floating(Op::Frame(offset), Ty::I64)
    }

    fn position(&self, value: Value) -> u32 {
        self.blocks[self.values[value].block].position
    }

    /// An instruction of up to three operands that has no effect, as given.
    pub fn pure(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        let mut key = (op, ty, [Value::default(); 3]);
        key.2[..args.len()].copy_from_slice(args);
        let mut block = self.block;
        if self.within != Loop::ROOT && !self.is_cold() {
            let latest = args.iter().map(|&arg| self.position(arg)).max().unwrap_or(0);
            let mut around = &self.func.loops[self.within];
            while around.positions.start > latest {
                block = around.preheader;
                around = &self.func.loops[around.parent];
            }
        }
        let entry = self.numbered.entry(key);
        if let Entry::Occupied(found) = &entry {
            let position = self.func.blocks[self.func.values[*found.get()].block].position;
            let (first, last) = self.spans[position as usize];
            if (first..=last).contains(&self.spans[self.spans.len() - 1].0) {
                return *found.get();
            }
        }
        entry.insert_entry(self.func.values.next_key());
        if self.aside && block == self.block {
            self.local.push(key);
        }
        let value = self.create(block, op, ty, args);
        // A sorting network is deeper than any search up the graph.
        if matches!(op, Op::Binary(BinaryOp::UMin | BinaryOp::UMax)) {
            self.func.values[value].zero_bits = self.zero_bits(ty, value) as u8;
        }
        self.func.blocks[block].insts.push(value);
        value
    }

    /// An instruction that is made anew, here.
    pub fn pinned(&mut self, op: Op, ty: Ty, args: &[Value], effect: Effect) -> Value {
        if effect != Effect::None && effect != self.phase_effect {
            self.phase += 1;
            self.phase_effect = effect;
        }
        let value = self.create(self.block, op, ty, args);
        self.func.values[value].effect = effect;
        self.func.blocks[self.block].insts.push(value);
        value
    }

    /// Keeps later writes after the earlier ones.
    pub fn order_writes(&mut self) {
        if self.phase_effect == Effect::Writes {
            self.phase_effect = Effect::None;
        }
    }

    pub fn access(
        &mut self,
        access: MemoryOp,
        ty: Ty,
        address: Address,
        operands: &[Value],
        effect: Effect,
    ) -> Value {
        let mut args = [address.base, address.index, address.base, address.base];
        args[2..2 + operands.len()].copy_from_slice(operands);
        let op = Op::Memory { access, scale: address.scale, offset: address.offset };
        self.pinned(op, ty, &args[..2 + operands.len()], effect)
    }

    pub fn read(
        &mut self,
        access: MemoryOp,
        ty: Ty,
        address: Address,
        operands: &[Value],
    ) -> Value {
        self.access(access, ty, address, operands, Effect::Reads)
    }

    pub fn write(&mut self, access: MemoryOp, address: Address, operands: &[Value]) {
        self.access(access, Ty::VOID, address, operands, Effect::Writes);
    }

    /// The operands of a 64-bit scalar `op`, unless they are left behind in a loop.
    fn operands(&self, op: BinaryOp, value: Value) -> Option<(Value, Value)> {
        let inst = &self.values[value];
        let at_hand = self.loops[self.loop_of(value)].positions.end == u32::MAX;
        (inst.op == Op::Binary(op) && inst.ty == Ty::I64 && at_hand)
            .then(|| (inst.args[0], inst.args[1]))
    }

    /// Moves a constant term of `value`, times `scale`, into `offset`.
    fn peel(&self, value: Value, scale: u8, offset: &mut i32) -> Value {
        let peeled = self.operands(BinaryOp::Add, value).and_then(|(rest, term)| {
            let term = i32::try_from(self.signed(term)?).ok()?.checked_mul(scale.into())?;
            Some((rest, offset.checked_add(term)?))
        });
        peeled.map_or(value, |(rest, sum)| {
            *offset = sum;
            rest
        })
    }

    /// The value and factor of a shift that an address can do.
    fn scaled(&self, value: Value) -> Option<(Value, u8)> {
        let (index, count) = self.operands(BinaryOp::Shl, value)?;
        self.signed(count).filter(|count| (1..=3).contains(count)).map(|count| (index, 1 << count))
    }

    /// The address that a pointer stands for, with as much of its arithmetic as fits.
    pub fn address(&mut self, pointer: Value) -> Address {
        let mut offset = 0;
        let base = self.peel(pointer, 1, &mut offset);
        // A sum from outside the loop takes one register, where its terms would take two.
        let terms =
            self.operands(BinaryOp::Add, base).filter(|_| self.loop_of(base) == self.within);
        let Some((mut base, mut index)) = terms else {
            return Address { base, index: self.int(Ty::I64, 0), scale: 1, offset };
        };
        let is_base = self.op(index).is_floating() || self.scaled(base).is_some();
        if is_base && self.scaled(index).is_none() {
            std::mem::swap(&mut base, &mut index);
        }
        let base = self.peel(base, 1, &mut offset);
        let index = self.peel(index, 1, &mut offset);
        let (index, scale) = self.scaled(index).unwrap_or((index, 1));
        let index = self.peel(index, scale, &mut offset);
        Address { base, index, scale, offset }
    }

    /// The address `bytes` further on.
    pub fn displace(&mut self, address: Address, bytes: i64) -> Address {
        match i32::try_from(bytes.wrapping_add(address.offset.into())) {
            Ok(offset) => Address { offset, ..address },
            Err(_) => {
                Address { base: self.imm(BinaryOp::Add, Ty::I64, address.base, bytes), ..address }
            }
        }
    }

    /// The address `pointer + index * scale`.
    pub fn indexed(&mut self, pointer: Value, index: Value, scale: u32) -> Address {
        let mut offset = 0;
        let base = self.peel(pointer, 1, &mut offset);
        if matches!(scale, 1 | 2 | 4 | 8) {
            return Address { base, index, scale: scale as u8, offset };
        }
        let index = self.imm(BinaryOp::Mul, Ty::I64, index, scale.into());
        Address { base, index, scale: 1, offset }
    }
}
