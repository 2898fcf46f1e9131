//! Undoes C's promotion to `int`, so that a register can hold more lanes.
//!
//! ```text
//! (uchar)((int)a + (int)b)            ->    a + b
//! (uchar)min((int)a + (int)b, 255)    ->    a + min(b, ~a)
//! ```
//!
//! It starts at each truncation to 8 or 16 bits, and replaces it only if all the arithmetic before
//! it can be narrow. The low bits of a sum, a product or logic depend on low bits alone. Any other
//! operation needs ranges that show its operands to fit. Averages and saturating sums get forms
//! without a carry, which the back ends know as single instructions.
//!
//! Needs: an item function. Keeps: the control-flow graph.

use heddle_ir::BinaryOp::{AShr, Add, And, LShr, Mul, Or, SMax, SMin, Shl, Sub, UMax, UMin, Xor};
use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Rewrite};
use heddle_ir::loops::Flow;
use heddle_ir::{BinaryOp, Builder, CastOp, CompareOp, Function, Op, Type, UnaryOp, Value};
use rustc_hash::FxHashMap;

use crate::analysis::linear::Linear;
use crate::analysis::range::Ranges;
use crate::env::Env;
use crate::interval::Interval;
use crate::item::{Source, Sources};

/// How many operations deep it looks.
const DEPTH: u32 = 64;

/// What a failed attempt has emitted is left for the next clean-up.
pub fn run(func: &mut Function, env: &Env) {
    if !edit::insts(func, &Cfg::new(func).order).any(|value| is_root(func, value)) {
        return;
    }
    let flow = Flow::new(func);
    let (ranges, sources) = (Ranges::new(func, &flow, env), Sources::new(func));
    let mut demoter = Demoter { ranges, sources, made: FxHashMap::default(), depth: 0 };
    let mut block = func.entry;
    edit::rewrite(func, &flow.dom.order, |b, value| {
        if !is_root(b.func, value) {
            return Rewrite::Keep;
        }
        if std::mem::replace(&mut block, b.block) != b.block {
            demoter.made.clear();
        }
        demoter.low(b, b.func.args(value)[0], b.ty(value)).map_or(Rewrite::Keep, Rewrite::Replace)
    });
}

fn is_root(func: &Function, value: Value) -> bool {
    func.op(value) == Op::Cast(CastOp::Trunc)
        && func.ty(value).bits() < 32
        && func.ty(func.args(value)[0]) == Type::I32
}

struct Demoter {
    ranges: Ranges,
    sources: Sources,
    /// The answers of `low` in the current block.
    made: FxHashMap<(Value, Type), Option<Value>>,
    depth: u32,
}

impl Demoter {
    /// The low bits of an `i32`.
    fn low(&mut self, b: &mut Builder, value: Value, ty: Type) -> Option<Value> {
        if let Some(&known) = self.made.get(&(value, ty)) {
            return known;
        }
        if self.depth == DEPTH {
            return None;
        }
        self.depth += 1;
        let mut low = self.in_type(b, value, ty);
        if low.is_none() && ty == Type::I8 {
            low = self.low(b, value, Type::I16).map(|short| b.cast(CastOp::Trunc, ty, short));
        }
        self.depth -= 1;
        self.made.insert((value, ty), low);
        low
    }

    fn both(&mut self, b: &mut Builder, [x, y]: [Value; 2], ty: Type) -> Option<[Value; 2]> {
        Some([self.low(b, x, ty)?, self.low(b, y, ty)?])
    }

    fn in_type(&mut self, b: &mut Builder, value: Value, ty: Type) -> Option<Value> {
        // What a group shares is cut once.
        if self.sources.of(b.func, value) == Source::Group {
            return Some(b.cast(CastOp::Trunc, ty, value));
        }
        let args = b.func.values[value].args.clone();
        match (b.func.op(value), &args[..]) {
            (Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)), &[narrow]) => {
                Some(b.resize(ty, op == CastOp::SExt, narrow))
            }
            (Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor)), &[x, y]) => {
                let [x, y] = self.both(b, [x, y], ty)?;
                Some(b.binary(op, x, y))
            }
            (Op::Binary(op @ (Shl | LShr | AShr)), &[x, count]) => {
                let count = b.func.as_const(count).filter(|&count| count < ty.bits().into())?;
                self.shift(b, op, x, count as i64, ty)
            }
            (Op::Binary(op @ (SMin | SMax | UMin | UMax)), &[x, y]) => {
                self.saturation(b, op, x, y, ty).or_else(|| self.extremum(b, op, [x, y], ty))
            }
            (Op::Unary(UnaryOp::Abs), &[x]) => self.absolute(b, x, ty),
            (Op::Select, &[condition, x, y]) => {
                let [x, y] = self.both(b, [x, y], ty)?;
                let condition = self.comparison(b, condition, ty).unwrap_or(condition);
                Some(b.select(condition, x, y))
            }
            _ => None,
        }
    }

    /// Whether the values fit the type only with a sign. `None` if they do not fit.
    fn need_sign(&self, func: &Function, values: &[Value], ty: Type) -> Option<bool> {
        let all = values.iter().map(|&it| self.ranges.get(func, it)).reduce(Interval::union)?;
        if all.within(Interval::below(ty.ones() + 1)) {
            return Some(false);
        }
        all.within(Interval::of_type(ty)).then_some(true)
    }

    /// `x` and `y`, if the value is `x + sign * y + constant` and both fit without a sign.
    fn terms(
        &mut self,
        b: &mut Builder,
        value: Value,
        (sign, constant): (i64, i64),
        ty: Type,
    ) -> Option<[Value; 2]> {
        let mut form = Linear::of(b.func, value);
        form.terms.sort_by_key(|&(_, factor)| -factor);
        let terms = match form.terms[..] {
            [(x, 1), (y, factor)] if (factor, form.constant) == (sign, constant) => [x, y],
            [(x, 1)] => [x, b.int(Type::I32, sign * (form.constant - constant))],
            _ => return None,
        };
        self.need_sign(b.func, &terms, ty).filter(|&signed| !signed)?;
        self.both(b, terms, ty)
    }

    fn shift(
        &mut self,
        b: &mut Builder,
        op: BinaryOp,
        x: Value,
        count: i64,
        ty: Type,
    ) -> Option<Value> {
        let op = match (op, self.need_sign(b.func, &[x], ty)) {
            (Shl, _) => Shl,
            (_, Some(false)) => LShr,
            (AShr, Some(true)) => AShr,
            _ if count == 1 => return self.average(b, x, ty),
            _ => return None,
        };
        let x = self.low(b, x, ty)?;
        Some(b.binary_imm(op, x, count))
    }

    /// Half of `x + y + 1` or of `x + y`. Their common bits count in full, and the others by half.
    fn average(&mut self, b: &mut Builder, sum: Value, ty: Type) -> Option<Value> {
        let ([x, y], start, op) = match self.terms(b, sum, (1, 1), ty) {
            Some(terms) => (terms, Or, Sub),
            None => (self.terms(b, sum, (1, 0), ty)?, And, Add),
        };
        let (start, differing) = (b.binary(start, x, y), b.binary(Xor, x, y));
        let half = b.binary_imm(LShr, differing, 1);
        Some(b.binary(op, start, half))
    }

    /// A sum that stops at the top of the type, or a difference that stops at zero.
    fn saturation(
        &mut self,
        b: &mut Builder,
        op: BinaryOp,
        value: Value,
        limit: Value,
        ty: Type,
    ) -> Option<Value> {
        match (op, b.func.as_const(limit)?) {
            (SMin | UMin, top) if top == ty.ones() => {
                let [x, y] = self.terms(b, value, (1, 0), ty)?;
                let room = b.not(x);
                let added = b.binary(UMin, y, room);
                Some(b.binary(Add, x, added))
            }
            (SMax, 0) => {
                let [x, y] = self.terms(b, value, (-1, 0), ty)?;
                let greater = b.binary(UMax, x, y);
                Some(b.binary(Sub, greater, y))
            }
            _ => None,
        }
    }

    fn extremum(
        &mut self,
        b: &mut Builder,
        op: BinaryOp,
        operands: [Value; 2],
        ty: Type,
    ) -> Option<Value> {
        // Extending by the sign keeps both orders. Natural numbers have only one.
        let op = match (op, self.need_sign(b.func, &operands, ty)?) {
            (SMin, false) => UMin,
            (SMax, false) => UMax,
            _ => op,
        };
        let [x, y] = self.both(b, operands, ty)?;
        Some(b.binary(op, x, y))
    }

    fn absolute(&mut self, b: &mut Builder, value: Value, ty: Type) -> Option<Value> {
        if let Some([x, y]) = self.terms(b, value, (-1, 0), ty) {
            let (greater, less) = (b.binary(UMax, x, y), b.binary(UMin, x, y));
            return Some(b.binary(Sub, greater, less));
        }
        let is_signed = self.need_sign(b.func, &[value], ty)?;
        let low = self.low(b, value, ty)?;
        Some(if is_signed { b.unary(UnaryOp::Abs, low) } else { low })
    }

    fn comparison(&mut self, b: &mut Builder, condition: Value, ty: Type) -> Option<Value> {
        let (Op::Compare(op), &[x, y]) = (b.func.op(condition), b.func.args(condition)) else {
            return None;
        };
        if b.ty(x) != Type::I32 {
            return None;
        }
        let op = match (op, self.need_sign(b.func, &[x, y], ty)?) {
            (CompareOp::SLt, false) => CompareOp::ULt,
            (CompareOp::SLe, false) => CompareOp::ULe,
            _ => op,
        };
        let [x, y] = self.both(b, [x, y], ty)?;
        Some(b.compare(op, x, y))
    }
}
