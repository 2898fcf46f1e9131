//! Turns a group function into legal code for registers of 4, 8 or 16 words.
//!
//! A vector becomes several *parts* of one register each, in the order of its lanes. `i8` and
//! `i16` travel in 32 bits whose upper ones are unspecified, unless they are [`packed`]. A mask has lanes of 32 or 64 bits,
//! whichever its neighbours need; the number of its parts tells which. With AVX-512 each of
//! those parts is a mask register.
//!
//! Assumes verified IR whose vectors fill at least one register. Right because each instruction is
//! expanded by itself, in order, into steps that give what `eval` gives, and no step relies on
//! upper bits or on lanes that are unspecified. A product and a sum are fused only for `Fma` and
//! `Mad`, and no estimate stands for a quotient or a root.

mod calls;
mod classes;
mod compose;
mod convert;
mod flow;
mod gather;
mod integer;
mod lane_loop;
mod masks;
mod memory;
mod packed;
mod packing;
mod scatter;
mod shuffle;
mod sites;
mod truncate;
mod usage;

use flow::{Flow, Visit};
use heddle_ir::{self as ir, BinaryOp, Effect, SecondaryMap, Type};
use heddle_target::Target;
use packing::Packing;
use usage::Usage;

use crate::lir::{self, Builder, Op, Terminator, Ty, Value, Values};

struct Legalizer<'a> {
    source: &'a ir::Function,
    target: Target,
    b: Builder,
    usage: Usage,
    packing: Packing,
    /// Where each value's parts lie in `pool`. A `Call` or `Gather` has those of all its results.
    ranges: SecondaryMap<ir::Value, (u32, u32)>,
    pool: Vec<Value>,
    blocks: SecondaryMap<ir::Block, lir::Block>,
    /// Memory for use within one operation, and its size.
    scratch: Option<(Value, u32)>,
    /// The lanes of the gathers so far whose indices are not constant.
    gathered_lanes: usize,
    /// In a function other than the entry: the address of its arguments and results.
    exchange: Option<Value>,
    /// The types of the results of each function.
    results: &'a SecondaryMap<ir::FuncId, Vec<Type>>,
}

pub fn run(
    mut source: ir::Function,
    is_entry: bool,
    results: &SecondaryMap<ir::FuncId, Vec<Type>>,
    target: Target,
) -> lir::Function {
    let flow = Flow::new(&mut source);
    let size: usize = flow.blocks().map(|block| source.blocks[block].insts.len()).sum();
    let mut legalizer = Legalizer {
        source: &source,
        target,
        b: Builder::new(target, 2 * size),
        usage: Usage::new(&source, &flow),
        packing: Packing::new(&source, &flow, target.register_lanes()),
        ranges: SecondaryMap::with_capacity(source.values.len()),
        pool: Vec::with_capacity(2 * size),
        blocks: SecondaryMap::new(),
        scratch: None,
        gathered_lanes: 0,
        exchange: None,
        results,
    };
    legalizer.declare_blocks(&flow, is_entry);
    legalizer.function(&flow);
    legalizer.b.func
}

impl Legalizer<'_> {
    fn declare_blocks(&mut self, flow: &Flow, is_entry: bool) {
        for block in flow.blocks() {
            let legal = self.b.add_block(self.source.blocks[block].cold);
            self.blocks[block] = legal;
            if block == self.source.entry && !is_entry {
                self.exchange = Some(self.b.add_param(legal, Ty::I64));
                continue;
            }
            for &param in &self.source.blocks[block].params {
                let ty = self.source.ty(param);
                let (mut count, mut part) = (self.count(ty), Ty::of(ty));
                if ty.is_bool() && ty.is_vector() {
                    let wide = self.usage.prefers_64_bit_lanes(param);
                    (count, part) = (count << u8::from(wide), self.mask_type(wide));
                } else if self.packing.is_packed(self.source, param) {
                    count = self.packed_count(ty);
                }
                let parts = self.each(count, |this, _| this.b.add_param(legal, part));
                self.define(param, &parts);
            }
        }
    }

    fn function(&mut self, flow: &Flow) {
        let mut tails: SecondaryMap<ir::Block, lir::Block> = SecondaryMap::new();
        for visit in &flow.visits {
            match *visit {
                Visit::Enter(preheader) => {
                    let header = self.source.blocks[preheader].term.edges()[0].block;
                    self.b.enter_loop(tails[preheader], self.source.blocks[header].cold);
                }
                Visit::Leave => self.b.leave_loop(),
                Visit::Block(block) => {
                    let first = flow.dominators.rank(block) as u32;
                    let last = first + flow.dominators.subtree(block).len() as u32 - 1;
                    self.b.start(self.blocks[block], (first, last));
                    if block == self.source.entry {
                        self.receive_arguments();
                    }
                    for &value in &self.source.blocks[block].insts {
                        self.b.order_writes();
                        self.b.loc = self.source.values[value].loc;
                        let parts = self.instruction(value);
                        self.define(value, &parts);
                    }
                    let term = self.terminator(&self.source.blocks[block].term);
                    self.b.end(term);
                    tails[block] = self.b.block;
                }
            }
        }
    }

    fn terminator(&mut self, term: &ir::Terminator) -> Terminator {
        match term {
            ir::Terminator::Jump(edge) => {
                let mut args = Vec::new();
                for (&arg, &param) in edge.args.iter().zip(&self.source.blocks[edge.block].params) {
                    let ty = self.source.ty(param);
                    args.extend(if ty.is_bool() && ty.is_vector() {
                        self.mask(arg, self.has_64_bit_lanes(param))
                    } else if self.is_packed(param) {
                        self.packed(arg)
                    } else {
                        self.parts_or_undef(arg)
                    });
                }
                Terminator::Jump(self.blocks[edge.block], args)
            }
            ir::Terminator::Branch(condition, edges) => {
                let targets = edges.each_ref().map(|edge| self.blocks[edge.block]);
                Terminator::Branch(self.scalar(*condition), targets)
            }
            ir::Terminator::Return(values) => {
                self.deliver_results(values);
                Terminator::Return
            }
        }
    }

    fn register_lanes(&self) -> usize {
        self.b.register_lanes.into()
    }

    /// The lanes of a type in one register.
    fn lanes_per_part(&self, ty: Ty) -> usize {
        self.register_lanes() * 32 / ty.bits() as usize
    }

    /// The number of parts of a type; for a mask, with 32-bit lanes.
    fn count(&self, ty: Type) -> usize {
        assert!(ty.lanes == 1 || ty.lanes >= self.b.register_lanes, "a vector is too short");
        usize::from(ty.lanes).div_ceil(self.lanes_per_part(Ty::of(ty)))
    }

    fn define(&mut self, value: ir::Value, parts: &[Value]) {
        self.ranges[value] = (self.pool.len() as u32, parts.len() as u32);
        self.pool.extend_from_slice(parts);
    }

    /// Makes each of `count` parts.
    fn each(&mut self, count: usize, mut make: impl FnMut(&mut Self, usize) -> Value) -> Values {
        let mut parts = Values::with_capacity(count);
        for index in 0..count {
            // Eighths of the lanes, so that parts of either width that share lanes stay close.
            self.b.part = (index * 8 / count) as u8;
            parts.push(make(self, index));
        }
        self.b.part = 0;
        parts
    }

    fn parts(&mut self, value: ir::Value) -> Values {
        if self.ranges[value].1 == 0 {
            let parts = self.floating(value, self.source.ty(value));
            self.define(value, &parts);
        }
        let parts = self.defined_parts(value);
        match self.is_packed(value) {
            true => self.unpack(self.source.ty(value), &parts, self.usage.is_signed(value)),
            false => parts,
        }
    }

    fn defined_parts(&self, value: ir::Value) -> Values {
        let (start, count) = self.ranges[value];
        Values::from_slice(&self.pool[start as usize..][..count as usize])
    }

    /// The parts of an operand that is only passed on, so that `Undef` needs no value. Even an
    /// undefined truth value has to be true or false.
    fn parts_or_undef(&mut self, value: ir::Value) -> Values {
        let ty = self.source.ty(value);
        if self.source.op(value) == ir::Op::Undef && !ty.is_bool() {
            return Values::from_elem(self.b.undef(Ty::of(ty)), self.count(ty));
        }
        self.parts(value)
    }

    fn scalar(&mut self, value: ir::Value) -> Value {
        self.parts(value)[0]
    }

    /// The parts of a floating value, with lanes as wide as those of `carrier`.
    fn floating(&mut self, value: ir::Value, carrier: Type) -> Values {
        let (source, ty) = (self.source, Ty::of(carrier));
        let is_bool = source.ty(value).is_bool();
        let is_mask = is_bool && ty.vector;
        self.each(self.count(carrier), |this, part| match source.op(value) {
            ir::Op::Const(bits) if is_mask => this.b.mask(ty, |_| bits == 1),
            ir::Op::Const(bits) => this.b.bits(ty, bits),
            ir::Op::ConstLanes(list) => {
                let lanes = &source.lanes[list][part * this.lanes_per_part(ty)..];
                if is_mask {
                    this.b.mask(ty, |lane| lanes[lane] == 1)
                } else {
                    this.b.lanes(ty, |lane| lanes[lane])
                }
            }
            // An expansion may read an operand twice, as a division tests its divisor and then
            // divides. Both must see one value.
            ir::Op::Undef if is_mask => this.b.mask(ty, |_| false),
            ir::Op::Undef => this.b.int(ty, 0),
            ir::Op::Slot(slot) => {
                let slot = &source.slots[slot];
                this.b.allocate(slot.size, slot.align)
            }
            other => panic!("{other:?} is used before it is defined, or has no place here"),
        })
    }

    /// Applies `make` to each part of the operands, which have the same number of them.
    fn map<const N: usize>(
        &mut self,
        args: &[ir::Value],
        mut make: impl FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Values {
        let args: [Values; N] = std::array::from_fn(|index| self.parts(args[index]));
        self.each(args[0].len(), |this, part| make(this, args.each_ref().map(|arg| arg[part])))
    }

    fn instruction(&mut self, value: ir::Value) -> Values {
        let ir::Inst { op, ty, ref args, .. } = self.source.values[value];
        let legal = Ty::of(ty);
        let from = args.first().map_or(ty, |&arg| self.source.ty(arg));
        match op {
            _ if self.packing.is_packed(self.source, value) => self.packed_instruction(value),
            ir::Op::Unary(op) if ty.is_float() => {
                self.map(args, |this, [a]| this.b.unary(op, legal, a))
            }
            ir::Op::Unary(op) => self.map(args, |this, [a]| this.narrow_unary(op, ty, a)),
            ir::Op::Binary(op) if ty.is_bool() && ty.is_vector() => self.mask_logic(op, value),
            ir::Op::Binary(op) if ty.is_float() || ty.is_bool() => {
                self.map(args, |this, [a, b]| this.b.binary(op, legal, a, b))
            }
            ir::Op::Binary(op) if integer::divides(op) && ty.is_vector() && ty.bits() <= 32 => {
                self.map(args, |this, [a, b]| this.divide_vector(op, ty, a, b))
            }
            ir::Op::Binary(op) => self.map(args, |this, [a, b]| this.narrow_binary(op, ty, a, b)),
            ir::Op::PtrAdd => {
                self.map(args, |this, [a, b]| this.b.binary(BinaryOp::Add, legal, a, b))
            }
            ir::Op::Compare(op) => {
                self.map(args, |this, [a, b]| this.narrow_compare(op, from, a, b))
            }
            ir::Op::Cast(op) => self.cast(op, from, ty, args[0]),
            ir::Op::Fma => self.map(args, |this, args| this.b.fma(legal, args)),
            ir::Op::Mad => self.map(args, |this, args| this.mad(legal, args)),
            ir::Op::Select => self.select(value),
            ir::Op::Splat => self.splat(value),
            ir::Op::Extract(lane) => self.extract(args[0], lane),
            ir::Op::Insert(lane) => self.insert(value, lane),
            ir::Op::Shuffle(pattern) => self.shuffle(args, &self.source.lanes[pattern]),
            ir::Op::Permute(run) => self.permute_lanes(args, run.into()),
            ir::Op::Any | ir::Op::All => [self.test(args[0], op == ir::Op::All)][..].into(),
            ir::Op::MaskBits => [self.mask_bits(args[0])][..].into(),
            ir::Op::Load(access) => self.load(value, access.volatile),
            ir::Op::Store(_) => self.store(args[0], args[1]),
            ir::Op::MaskedLoad => self.masked_load(value),
            ir::Op::MaskedStore => self.masked_store(args),
            ir::Op::Gather { scale, fields, element } => {
                self.gather(args, scale, fields.into(), Type::of(element))
            }
            ir::Op::Scatter { scale } => self.scatter(args, scale),
            ir::Op::Atomic(op) => self.atomic(op, legal, args),
            ir::Op::Prefetch => self.prefetch(args[0]),
            ir::Op::Fence => [self.b.pinned(Op::Fence, Ty::VOID, &[], Effect::Writes)][..].into(),
            ir::Op::Call(callee) => self.call(callee, args),
            ir::Op::CallHost => self.call_host(args),
            ir::Op::Stop => {
                let variables = self.scalar(args[0]);
                self.b.pinned(Op::Stop, Ty::VOID, &[variables], Effect::Writes);
                [self.b.int(Ty::I64, 0)][..].into()
            }
            ir::Op::Result(index) => self.result(args[0], index.into(), ty),
            _ => panic!("{op:?} has no place in a group function"),
        }
    }

    fn mad(&mut self, ty: Ty, [a, b, c]: [Value; 3]) -> Value {
        // Constant folding asks this CPU too, so both round alike. One that runs AVX2 code fuses.
        if self.target.has_avx2() || ir::eval::host_fuses() {
            return self.b.fma(ty, [a, b, c]);
        }
        let product = self.b.binary(BinaryOp::FMul, ty, a, b);
        self.b.binary(BinaryOp::FAdd, ty, product, c)
    }
}
