//! Emits effect-free instructions in their simplest form, and each only once.
//!
//! Constants go on the right, `x - c` becomes `x + -c`, and a multiplication by a power of two
//! becomes a shift.
//!
//! Each rule holds for all values of its operands, with integers that wrap. No rule changes a float
//! other than a NaN, not even a `relaxed` one: what folds depends on the facts of a launch, and
//! results must not. `undef` may be taken for any one value. Assumes: `eval` agrees with the back ends.

mod compare;
mod convert;
mod integer;
mod lanes;

use heddle_ir::cfg::Dominators;
use heddle_ir::{Args, BinaryOp, Block, Function, Inst, Loc, Op, Type, UnaryOp, Value, eval};
use rustc_hash::FxHashMap;

use super::reciprocal;

/// How deeply rules may call on other rules.
const MAX_DEPTH: u32 = 8;

pub struct Folder<'f> {
    pub func: &'f mut Function,
    pub dom: &'f Dominators,
    /// Where instructions go. Blocks must come in dominator order.
    pub block: Block,
    loc: Loc,
    numbered: FxHashMap<(Op, Type, Args), (Value, Block)>,
    depth: u32,
}

impl<'f> Folder<'f> {
    pub fn new(func: &'f mut Function, dom: &'f Dominators) -> Self {
        let numbered =
            FxHashMap::with_capacity_and_hasher(func.values.len() / 2, Default::default());
        Self { block: func.entry, func, dom, loc: Loc::NONE, numbered, depth: 0 }
    }

    /// Appends an existing effect-free instruction, or gives the value to use in its place.
    pub fn place(&mut self, value: Value) -> Value {
        let Inst { op, ty, loc, ref args, .. } = self.func.values[value];
        let args = args.clone();
        self.loc = loc;
        self.fold_or_append(op, ty, args, Some(value))
    }

    /// Appends an instruction unless an equal one dominates this place.
    pub fn number(&mut self, op: Op, ty: Type, args: Args, existing: Option<Value>) -> Value {
        let key = (op, ty, args);
        if let Some(&(value, block)) = self.numbered.get(&key)
            && self.dom.dominates(block, self.block)
        {
            return value;
        }
        let value = existing.unwrap_or_else(|| {
            self.func.values.push(Inst { loc: self.loc, ..Inst::new(op, ty, &[]) })
        });
        self.func.values[value].args.clone_from(&key.2);
        self.func.blocks[self.block].insts.push(value);
        self.numbered.insert(key, (value, self.block));
        value
    }

    pub fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.fold_or_append(op, ty, args.into(), None)
    }

    fn fold_or_append(
        &mut self,
        op: Op,
        ty: Type,
        mut args: Args,
        existing: Option<Value>,
    ) -> Value {
        let commutes = match op {
            Op::Binary(op) => op.is_commutative(),
            Op::Compare(op) => compare::is_symmetric(op),
            _ => matches!(op, Op::Fma | Op::Mad),
        };
        let rank = |value: Value| (self.is_constant(value), value);
        if commutes && rank(args[0]) > rank(args[1]) {
            args.swap(0, 1);
        }
        let mut folded = self.evaluate(op, ty, &args);
        if folded.is_none() && self.depth < MAX_DEPTH {
            self.depth += 1;
            folded = self.fold(op, ty, &args);
            self.depth -= 1;
        }
        folded.unwrap_or_else(|| self.number(op, ty, args, existing))
    }

    fn fold(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        if let Some(value) = self.fold_lanes(op, ty, args) {
            return Some(value);
        }
        match (op, args) {
            (Op::Binary(op), &[a, b]) if op.is_float() => self.fold_float(op, a, b),
            (Op::Binary(op), &[a, b]) => self.fold_integer(op, a, b),
            (Op::Compare(op), &[a, b]) => self.fold_compare(op, a, b),
            (Op::Cast(op), &[a]) => self.fold_cast(op, ty, a),
            (Op::Select, &[condition, a, b]) => self.fold_select(condition, a, b),
            (Op::PtrAdd, &[pointer, bytes]) => self.fold_ptr_add(pointer, bytes),
            (Op::Unary(UnaryOp::FNeg), &[a]) => self.operand_of(op, a),
            (Op::Unary(UnaryOp::FAbs), &[a]) => {
                let inner =
                    self.operand_of(Op::Unary(UnaryOp::FNeg), a).or(self.operand_of(op, a))?;
                Some(self.emit(op, ty, &[inner]))
            }
            (Op::Fma | Op::Mad, &[a, b, c]) if self.float(b) == Some(1.0) => {
                Some(self.binary(BinaryOp::FAdd, a, c))
            }
            (Op::Fma | Op::Mad, &[a, b, c]) if self.float(b) == Some(-1.0) => {
                Some(self.binary(BinaryOp::FSub, c, a))
            }
            _ => None,
        }
    }

    fn fold_float(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        // Signs move out of a product, where they often cancel.
        let negate = Op::Unary(UnaryOp::FNeg);
        let bare = [a, b].map(|value| self.operand_of(negate, value));
        match (op, bare) {
            (BinaryOp::FMul, [x, y]) if x.or(y).is_some() => {
                let product = self.binary(op, x.unwrap_or(a), y.unwrap_or(b));
                let odd = x.is_some() != y.is_some();
                return Some(if odd {
                    self.emit(negate, self.func.ty(a), &[product])
                } else {
                    product
                });
            }
            (BinaryOp::FAdd, [_, Some(y)]) => return Some(self.binary(BinaryOp::FSub, a, y)),
            (BinaryOp::FAdd, [Some(x), _]) => return Some(self.binary(BinaryOp::FSub, b, x)),
            (BinaryOp::FSub, [_, Some(y)]) => return Some(self.binary(BinaryOp::FAdd, a, y)),
            _ => {}
        }
        let (ty, constant) = (self.func.ty(a), self.float(b)?);
        let adds_nothing = |negative| constant == 0.0 && constant.is_sign_negative() == negative;
        match op {
            BinaryOp::FMul | BinaryOp::FDiv if constant == 1.0 => Some(a),
            BinaryOp::FAdd if adds_nothing(true) => Some(a),
            BinaryOp::FSub if adds_nothing(false) => Some(a),
            // Only a power of two, whose fraction is zero, has an exact reciprocal.
            BinaryOp::FDiv if constant.to_bits() << 12 == 0 => {
                let inverse = reciprocal::inverse(ty, self.func.as_const(b)?)?;
                Some(self.binary_imm(BinaryOp::FMul, a, inverse as i64))
            }
            _ => None,
        }
    }

    /// Computes a lane-wise operation on constants.
    fn evaluate(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        if args.is_empty() || !args.iter().all(|&arg| self.is_constant(arg)) {
            return None;
        }
        let from = self.func.ty(args[0]).lane();
        let same = args.iter().all(|&arg| self.func.as_const(arg).is_some());
        let lane = |index: usize| {
            let bits: smallvec::SmallVec<[u64; 3]> =
                args.iter().map(|&arg| self.lane_bits(arg, index)).collect();
            eval::lane(op, ty.lane(), from, &bits)
        };
        if same {
            return lane(0).map(|bits| self.func.constant(ty, bits));
        }
        let lanes: Option<Vec<u64>> = (0..ty.lanes.into()).map(lane).collect();
        Some(self.func.constant_lanes(ty, &lanes?))
    }

    fn is_constant(&self, value: Value) -> bool {
        matches!(self.func.op(value), Op::Const(_) | Op::ConstLanes(_))
    }

    fn lane_bits(&self, constant: Value, lane: usize) -> u64 {
        match self.func.op(constant) {
            Op::ConstLanes(list) => self.func.lanes[list][lane],
            _ => self.func.as_const(constant).expect("a constant"),
        }
    }

    fn float(&self, value: Value) -> Option<f64> {
        self.func.as_const(value).map(|bits| eval::to_f64(self.func.ty(value), bits))
    }

    /// The operand of `value`, if that is this one-operand operation.
    pub fn operand_of(&self, op: Op, value: Value) -> Option<Value> {
        (self.func.op(value) == op).then(|| self.func.args(value)[0])
    }

    fn operands_of(&self, op: BinaryOp, value: Value) -> Option<(Value, Value)> {
        (self.func.op(value) == Op::Binary(op))
            .then(|| (self.func.args(value)[0], self.func.args(value)[1]))
    }

    /// `x` and `c`, if `value` is `x op c` for a constant `c`.
    fn with_constant(&self, op: BinaryOp, value: Value) -> Option<(Value, i64)> {
        let (a, b) = self.operands_of(op, value)?;
        Some((a, self.func.as_signed(b)?))
    }

    /// `x`, if `value` is its complement.
    pub fn negated(&self, value: Value) -> Option<Value> {
        self.with_constant(BinaryOp::Xor, value).and_then(|(x, c)| (c == -1).then_some(x))
    }

    fn int(&mut self, ty: Type, value: i64) -> Value {
        self.func.constant(ty, value as u64)
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op), self.func.ty(a), &[a, b])
    }

    fn binary_imm(&mut self, op: BinaryOp, a: Value, b: i64) -> Value {
        let b = self.int(self.func.ty(a), b);
        self.binary(op, a, b)
    }

    fn not(&mut self, a: Value) -> Value {
        self.binary_imm(BinaryOp::Xor, a, -1)
    }
}
