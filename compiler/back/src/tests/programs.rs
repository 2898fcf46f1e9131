//! Random functions with loops, branches, calls and many live values, against the interpreter.

use heddle_ir::{
    BinaryOp, Builder, CastOp, CompareOp, Edge, FuncId, Function, Module, Op, SlotData, Type,
    UnaryOp, Value,
};

use super::{FLOATS, INTEGERS, POINTER, Random, Subject, targets, widths};
use crate::Options;

const MEMORY: usize = 4096;
/// The results go after the memory that the function works on.
const ROW: usize = 512;
const RESULTS: usize = 24;

extern "C" fn host(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> u64 {
    [a, b, c, d, e, f].into_iter().fold(0, |hash, x| hash.rotate_left(7) ^ x)
}

struct Generator<'a> {
    b: Builder<'a>,
    random: &'a mut Random,
    /// The values that may be used here. No float is a NaN.
    live: Vec<Value>,
    memories: Vec<Value>,
    lanes: &'a [u8],
    callee: Option<(FuncId, Vec<Type>)>,
}

impl Generator<'_> {
    fn any_type(&mut self) -> Type {
        let scalar = self.random.pick(&[&INTEGERS[..], &FLOATS, &[Type::I32, Type::I1]].concat());
        scalar.with_lanes(self.random.pick(self.lanes))
    }

    fn address(&mut self) -> Value {
        let base = self.random.pick(&self.memories);
        let index = self.old(Type::I32).unwrap_or_else(|| self.b.int(Type::I32, 3));
        let index = self.b.binary_imm(BinaryOp::And, index, 63);
        let index = self.b.cast(CastOp::Index, Type::I64, index);
        let bytes = self.b.binary_imm(BinaryOp::Shl, index, self.random.below(5) as i64);
        let pointer = self.b.ptr_add(base, bytes);
        self.b.ptr_offset(pointer, self.random.below(2048) as i64)
    }

    fn old(&mut self, ty: Type) -> Option<Value> {
        let found: Vec<Value> =
            self.live.iter().copied().filter(|&value| self.b.ty(value) == ty).collect();
        let recent = &found[found.len().saturating_sub(self.random.pick(&[1, 3, 40]))..];
        (!recent.is_empty()).then(|| self.random.pick(recent))
    }

    fn operand(&mut self, ty: Type) -> Value {
        let choice = self.random.below(12);
        match self.old(ty) {
            Some(old) if choice > 2 => old,
            _ if choice == 0 && ty.is_float() => self
                .b
                .func
                .constant(ty, heddle_ir::eval::from_f64(ty, self.random.pick(&[0.0, 2.0, -0.75]))),
            _ if choice == 0 => {
                self.b.int(ty, self.random.pick(&[0, 1, -1, 3, 8, 255, -77, 1 << 40]))
            }
            _ if choice == 1 && ty.is_vector() => {
                let scalar = self.operand(ty.lane());
                let splat = self.b.splat(scalar, ty.lanes);
                self.live.push(splat);
                splat
            }
            _ if ty.is_bool() => self.comparison(ty.lanes),
            _ if ty.is_float() => {
                let int = self.operand(Type::I32.with_lanes(ty.lanes));
                self.b.cast(self.random.pick(&[CastOp::SToF, CastOp::UToF]), ty, int)
            }
            _ => {
                let address = self.address();
                self.b.load(ty, address)
            }
        }
    }

    fn comparison(&mut self, lanes: u8) -> Value {
        let ty = self.random.pick(&[&INTEGERS[..], &FLOATS].concat()).with_lanes(lanes);
        let op = self.random.pick(if ty.is_float() {
            &CompareOp::ALL[6..]
        } else {
            &CompareOp::ALL[..6]
        });
        let (a, b) = (self.operand(ty), self.operand(ty));
        self.b.compare(op, a, b)
    }

    fn arithmetic(&mut self, ty: Type) -> Value {
        use BinaryOp::*;
        let (a, b) = (self.operand(ty), self.operand(ty));
        match self.random.below(8) {
            0 => {
                let lanes = self.random.pick(&[1, ty.lanes, ty.lanes]);
                let condition = self.operand(Type::I1.with_lanes(lanes));
                self.b.select(condition, a, b)
            }
            1 if ty.is_vector() => {
                let scalar = self.operand(ty.lane());
                self.b.inst(Op::Insert(self.random.below(ty.lanes.into()) as u8), ty, &[a, scalar])
            }
            1 => {
                let lanes = self.lanes[1];
                let vector = self.operand(ty.with_lanes(lanes));
                let op = match self.random.below(3) {
                    0 if ty.is_bool() => Op::Any,
                    1 if ty.is_bool() => Op::All,
                    _ => Op::Extract(self.random.below(lanes.into()) as u8),
                };
                self.b.inst(op, ty, &[vector])
            }
            2 | 3 if ty.is_bool() => self.comparison(ty.lanes),
            4 if !ty.is_float() => self.b.not(a),
            _ if ty.is_bool() => self.b.binary(self.random.pick(&[And, Or, Xor]), a, b),
            2 if ty.is_float() => {
                self.b.unary(self.random.pick(&[UnaryOp::FNeg, UnaryOp::FAbs]), a)
            }
            choice if ty.is_float() => {
                let c = self.operand(ty);
                let result = match choice {
                    3 | 4 => self.b.inst(Op::Fma, ty, &[a, b, c]),
                    _ => self.b.binary(self.random.pick(&[FAdd, FSub, FMul]), a, b),
                };
                let finite = self.b.func.constant(ty, heddle_ir::eval::from_f64(ty, 1e12));
                let size = self.b.unary(UnaryOp::FAbs, result);
                let is_small = self.b.compare(CompareOp::FLt, size, finite);
                self.b.select(is_small, result, c)
            }
            2 => {
                let from =
                    self.random.pick(&[&INTEGERS[..], &[Type::I1]].concat()).with_lanes(ty.lanes);
                let other = self.operand(from);
                self.b.resize(ty, self.random.below(2) == 0, other)
            }
            3 => self.b.binary(self.random.pick(&BinaryOp::ALL[..20]), a, b),
            _ => self.b.binary(self.random.pick(&[Add, Add, Sub, Xor, And, Or, Mul, LShr]), a, b),
        }
    }

    /// A gather or a scatter whose lanes do not overlap.
    fn scattered_access(&mut self, ty: Type) {
        let (fields, words) = (1 + self.random.below(3), Type::I32.with_lanes(ty.lanes));
        let scale = ty.bytes() * fields as u32;
        let mut indices =
            self.b.func.constant_lanes(words, &(0..ty.lanes.into()).collect::<Vec<_>>());
        if self.random.below(2) == 0 {
            let key = self.operand(Type::I32);
            let key = self.b.binary_imm(BinaryOp::And, key, 15);
            let key = self.b.splat(key, ty.lanes);
            indices = self.b.binary(BinaryOp::Xor, indices, key);
        }
        let masks = [
            self.operand(Type::I1.with_lanes(ty.lanes)),
            self.b.int(Type::I1.with_lanes(ty.lanes), 1),
        ];
        let args = [self.random.pick(&self.memories), indices, self.random.pick(&masks)];
        let others: Vec<Value> = (0..fields).map(|_| self.operand(ty)).collect();
        if ty.is_float() || self.random.below(2) == 0 {
            self.b.inst(Op::Scatter { scale }, Type::VOID, &[&args[..], &others].concat());
            return;
        }
        let gather = self.b.inst(
            Op::Gather { scale, fields: fields as u8, element: ty.scalar },
            Type::VOID,
            &args,
        );
        let results: Vec<Value> =
            (0..fields as u16).map(|field| self.b.inst(Op::Result(field), ty, &[gather])).collect();
        for (result, other) in results.into_iter().zip(others) {
            self.live.push(self.b.select(args[2], result, other));
        }
    }

    fn statement(&mut self, depth: u32) {
        let ty = self.any_type();
        match self.random.below(60) {
            0 | 1 if depth > 0 => self.repeat(depth - 1),
            2 | 3 if depth > 0 => self.choose(depth - 1),
            4..=7 if !ty.is_bool() => {
                let (address, value) = (self.address(), self.operand(ty));
                if ty.is_vector() && self.random.below(2) == 0 {
                    let mask = self.operand(Type::I1.with_lanes(ty.lanes));
                    self.b.inst(Op::MaskedStore, Type::VOID, &[address, value, mask]);
                } else {
                    self.b.store(address, value);
                }
            }
            8 if depth > 1 => {
                let mut args = vec![self.b.int(Type::I64, host as *const () as i64)];
                args.extend([0, 1, 2, 3, 3, 2].map(|index| self.operand(INTEGERS[index])));
                let result = self.b.inst(Op::CallHost, Type::I64, &args);
                self.live.push(result);
            }
            9 if let Some((callee, types)) = self.callee.clone() => {
                let mut args = vec![self.memories[0]];
                args.extend(types.iter().map(|&ty| self.operand(ty)));
                let results = self.b.call(callee, &args, &types);
                self.live.extend(results);
            }
            11 | 12 if ty.is_vector() && !ty.is_bool() => self.scattered_access(ty),
            10 => {
                let mask = self.operand(Type::I1.with_lanes(self.lanes[1]));
                let bits = self.b.inst(Op::MaskBits, Type::I64, &[mask]);
                self.live.push(bits);
            }
            _ => {
                let value = self.arithmetic(ty);
                self.live.push(value);
            }
        }
    }

    /// Some statements, and values of these types from after them.
    fn body(&mut self, depth: u32, types: &[Type]) -> Vec<Value> {
        let outer = self.live.len();
        (0..self.random.pick(&[0, 5, 20, 60])).for_each(|_| self.statement(depth));
        let results = types.iter().map(|&ty| self.operand(ty)).collect();
        self.live.truncate(outer);
        results
    }

    fn types(&mut self, most: usize) -> Vec<Type> {
        (0..=self.random.below(most)).map(|_| self.any_type()).collect()
    }

    fn repeat(&mut self, depth: u32) {
        let types = [vec![Type::I32], self.types(12)].concat();
        let mut first: Vec<Value> = types.iter().map(|&ty| self.operand(ty)).collect();
        first[0] = self.b.binary_imm(BinaryOp::And, first[0], 3);
        let (header, exit) = (self.b.func.add_block(), self.b.func.add_block());
        if self.random.below(2) == 0 {
            self.b.jump(Edge::new(header, &first));
        } else {
            let (condition, other) = (self.operand(Type::I1), self.b.func.add_block());
            self.b.branch(condition, Edge::new(header, &first), other);
            self.b.block = other;
            first[0] = self.b.int(Type::I32, 2);
            self.b.jump(Edge::new(header, &first));
        }
        self.b.block = header;
        let params: Vec<Value> =
            types.iter().map(|&ty| self.b.func.add_param(header, ty)).collect();
        self.live.extend(&params);
        let mut next = self.body(depth, &types);
        next[0] = self.b.binary_imm(BinaryOp::Sub, params[0], 1);
        let is_done = self.b.compare_imm(CompareOp::SLt, next[0], 0);
        self.b.branch(is_done, exit, Edge::new(header, &next));
        self.b.block = exit;
        self.live.extend(next);
    }

    fn choose(&mut self, depth: u32) {
        let (types, condition) = (self.types(6), self.operand(Type::I1));
        let [yes, no, join] = [(); 3].map(|()| self.b.func.add_block());
        self.b.func.blocks[yes].cold = self.random.below(3) == 0;
        self.b.branch(condition, yes, no);
        for arm in [yes, no] {
            self.b.block = arm;
            let results = self.body(depth, &types);
            self.b.jump(Edge::new(join, &results));
        }
        self.b.block = join;
        self.live.extend(types.iter().map(|&ty| self.b.func.add_param(join, ty)));
    }
}

/// A helper and an entry that calls it.
pub fn module(seed: u64, lanes: &[u8]) -> Module {
    let (mut module, random) = (Module::default(), &mut Random(seed));
    let kinds = [Type::I1, Type::I8, Type::I32, Type::F32, Type::F64, Type::I64];
    let types: Vec<Type> =
        (0..5).map(|_| random.pick(&kinds).with_lanes(random.pick(lanes))).collect();
    let mut helper = Function::new("helper", &[&[POINTER], &types[..]].concat(), &types);
    let (memories, live) = (helper.params()[..1].to_vec(), helper.params()[1..].to_vec());
    let mut generator = Generator {
        b: Builder::at_entry(&mut helper),
        random,
        live,
        memories,
        lanes,
        callee: None,
    };
    let results = generator.body(0, &types);
    generator.b.ret(&results);
    let callee = Some((module.functions.push(helper), types));

    let mut entry = Function::new("entry", &[POINTER], &[]);
    let slot = SlotData {
        name: String::new(),
        size: MEMORY as u64,
        align: 128,
        loc: heddle_ir::Loc::NONE,
    };
    let (memory, slot) = (entry.params()[0], entry.add_slot(slot));
    let mut b = Builder::at_entry(&mut entry);
    let mut memories = vec![memory];
    if seed.is_multiple_of(4) {
        let wide = Type::I64.with_lanes(lanes[1]);
        for offset in (0..MEMORY as i64).step_by(8 * usize::from(wide.lanes)) {
            let (address, value) = (b.ptr_offset(slot, offset), b.int(wide, offset));
            b.store(address, value);
        }
        memories.push(slot);
    }
    let mut generator = Generator { b, random, live: Vec::new(), memories, lanes, callee };
    (0..40).for_each(|_| generator.statement(2));
    let Generator { mut b, live, .. } = generator;
    for (row, &value) in live.iter().rev().take(RESULTS).enumerate() {
        let value =
            if b.ty(value).is_bool() { b.cast(CastOp::SExt, Type::I8, value) } else { value };
        let address = b.ptr_offset(memory, (MEMORY + row * ROW) as i64);
        b.store(address, value);
    }
    module.functions.push(entry);
    module
}

#[test]
fn random_functions_agree_with_the_interpreter() {
    for target in targets() {
        for seed in 0..60 {
            let mut random = Random(!seed);
            let lanes = [1, random.pick(&widths(target)[..3]), random.pick(&widths(target))];
            let lanes = [1, lanes[1], lanes[if seed % 8 == 1 { 2 } else { 1 }]];
            let subject = Subject::of_module(module(seed, &lanes), target, Options::default());
            (0..3).for_each(|_| subject.check(&random.bytes(MEMORY + RESULTS * ROW)));
        }
    }
}
