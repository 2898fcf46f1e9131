//! Rules for operations across lanes.
//!
//! A lane-wise operation on splats is the splat of the scalar one. Assumes: the back ends give the
//! same bits for both.

use heddle_ir::{BinaryOp, CastOp, Op, Type, Value};

use super::Folder;

impl Folder<'_> {
    pub(super) fn fold_lanes(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let &first = args.first()?;
        let lanes = usize::from(self.func.ty(first).lanes);
        match op {
            Op::Splat => match self.func.op(first) {
                inner @ (Op::Const(_) | Op::Undef) => Some(self.func.floating(inner, ty)),
                _ => None,
            },
            _ if lanes == 1 => None,
            Op::Extract(lane) if self.is_constant(first) => {
                Some(self.func.constant(ty, self.lane_bits(first, lane.into())))
            }
            Op::Any | Op::All | Op::MaskBits if self.is_constant(first) => {
                let bits = (0..lanes).fold(0, |bits, i| bits | self.lane_bits(first, i) << i);
                let result = match op {
                    Op::Any => (bits != 0).into(),
                    Op::All => (bits.count_ones() as usize == lanes).into(),
                    _ => bits,
                };
                Some(self.func.constant(ty, result))
            }
            Op::Extract(_) | Op::Any | Op::All => self.operand_of(Op::Splat, first),
            Op::Shuffle(_) if args[0] == args[1] && self.is_splat(first) => Some(first),
            Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Cast(_) | Op::Fma | Op::Mad
                if args.iter().all(|&arg| self.is_splat(arg)) =>
            {
                let scalars: heddle_ir::Args = args.iter().map(|&arg| self.unsplat(arg)).collect();
                let scalar = self.emit(op, ty.lane(), &scalars);
                Some(self.emit(Op::Splat, ty, &[scalar]))
            }
            // An affine value is a splat plus constants. Keep it so through a truncation.
            Op::Cast(CastOp::Trunc) => {
                let (base, steps) = self.operands_of(BinaryOp::Add, first)?;
                if !self.is_splat(base) || !self.is_constant(steps) {
                    return None;
                }
                let [base, steps] = [base, steps].map(|value| self.emit(op, ty, &[value]));
                Some(self.binary(BinaryOp::Add, base, steps))
            }
            _ => None,
        }
    }

    fn is_splat(&self, value: Value) -> bool {
        matches!(self.func.op(value), Op::Splat | Op::Const(_))
    }

    fn unsplat(&mut self, value: Value) -> Value {
        match self.func.as_const(value) {
            Some(bits) => self.func.constant(self.func.ty(value).lane(), bits),
            None => self.func.args(value)[0],
        }
    }
}
