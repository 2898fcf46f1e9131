//! Follows undefined bits through arithmetic.
//!
//! Masks, shifts, conversions between integers and selections are followed bit by bit. Other
//! arithmetic joins the masks of its operands, ignoring carries, so it errs toward "defined".
//!
//! Shadows never feed the kernel's own values, so a mistake here changes reports and no result.

use heddle_ir::{BinaryOp, CastOp, CompareOp, Inst, Op, Type, UnaryOp, Value};

use super::pass::Pass;
use super::{ORIGIN_SHIFT, Role};

#[derive(Clone, Copy)]
pub struct Shadow {
    /// Set where the value is undefined.
    pub bits: Value,
    pub origin: Value,
}

/// A call has no type, and one bit tells whether any of its operands is undefined.
pub fn bits_type(ty: Type) -> Type {
    Type::int(ty.bits().max(1))
}

impl Pass<'_> {
    pub fn shadow(&mut self, value: Value) -> Shadow {
        self.shadows[value].unwrap_or_else(|| {
            let bits = -i64::from(self.b.func.op(value) == Op::Undef);
            let bits = self.b.int(bits_type(self.b.ty(value)), bits);
            Shadow { bits, origin: self.b.int(Type::I64, 0) }
        })
    }

    /// An `i1` that tells whether any bit is set.
    pub fn any(&mut self, bits: Value) -> Value {
        if self.b.ty(bits).is_bool() { bits } else { self.b.compare_imm(CompareOp::Ne, bits, 0) }
    }

    pub fn require_defined(&mut self, value: Value, role: Role) {
        if self.inventory.is_doubtful(value) && self.open_statements == 0 {
            let Shadow { bits, origin } = self.shadow(value);
            let undefined = self.any(bits);
            self.reach_if(undefined, role, origin);
        }
    }

    /// Emits the shadow of an instruction that accesses no memory.
    pub fn track_undefined(&mut self, value: Value) {
        if !self.inventory.is_doubtful(value) {
            return;
        }
        let args = self.b.func.values[value].args.clone();
        if let Op::Uninitialized(site) = self.b.func.op(value) {
            let (bits, zero) = (self.b.int(Type::I64, -1), self.b.int(Type::I64, 0));
            let origin = self.b.func.constant(Type::I64, u64::from(site) << ORIGIN_SHIFT);
            self.shadows[value] = Some(Shadow { bits, origin });
            // The shadow tells all that there is to tell, so the value itself becomes zero.
            self.b.func.values[value] = Inst::new(Op::Binary(BinaryOp::Or), Type::I64, &[zero; 2]);
            return;
        }
        let shadow = match self.b.func.op(value) {
            Op::Select => self.selected(args[0], args[1], args[2]),
            op => {
                let bits = self.undefined_bits(op, bits_type(self.b.ty(value)), &args);
                Shadow { bits, origin: self.origin(&args) }
            }
        };
        self.shadows[value] = Some(shadow);
    }

    /// That of one of the values that have any.
    pub fn origin(&mut self, values: &[Value]) -> Value {
        let origins = values.iter().filter_map(|&value| Some(self.shadows[value]?.origin));
        let origin = origins.reduce(|a, b| self.b.binary(BinaryOp::UMax, a, b));
        origin.unwrap_or_else(|| self.b.int(Type::I64, 0))
    }

    /// The union of their masks. One of another type than `ty` counts for all bits.
    pub fn joined(&mut self, ty: Type, values: &[Value]) -> Value {
        let mut all = self.b.int(ty, 0);
        for &value in values {
            if self.inventory.is_doubtful(value) {
                let bits = self.shadow(value).bits;
                let bits = if self.b.ty(bits) == ty { bits } else { self.smeared(ty, bits) };
                all = self.b.binary(BinaryOp::Or, all, bits);
            }
        }
        all
    }

    /// All bits if any is set.
    fn smeared(&mut self, ty: Type, bits: Value) -> Value {
        let any = self.any(bits);
        self.b.resize(ty, true, any)
    }

    fn selected(&mut self, condition: Value, yes: Value, no: Value) -> Shadow {
        let [choice, yes, no] = [condition, yes, no].map(|value| self.shadow(value));
        let (condition, ty) = (self.settled(condition), self.b.ty(yes.bits));
        let origin = self.b.select(condition, yes.origin, no.origin);
        let origin = self.b.select(choice.bits, choice.origin, origin);
        let (picked, open) =
            (self.b.select(condition, yes.bits, no.bits), self.smeared(ty, choice.bits));
        Shadow { bits: self.b.binary(BinaryOp::Or, picked, open), origin }
    }

    fn undefined_bits(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        use BinaryOp::{AShr, And, LShr, Or, Rotl, Shl};
        let first = self.shadow(args[0]).bits;
        match op {
            Op::Cast(op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)) => {
                self.b.cast(op, ty, first)
            }
            Op::Unary(UnaryOp::Bswap) => self.b.unary(UnaryOp::Bswap, first),
            Op::Binary(op @ (Shl | LShr | AShr | Rotl)) => {
                let (count, open) = (self.settled(args[1]), self.shadow(args[1]).bits);
                let (moved, open) = (self.b.binary(op, first, count), self.smeared(ty, open));
                self.b.binary(Or, moved, open)
            }
            // A defined 0 settles a bit of `and`, and a defined 1 a bit of `or`.
            Op::Binary(op @ (And | Or)) => {
                let mut open = self.joined(ty, args);
                for &arg in args {
                    let (bits, value) = (self.shadow(arg).bits, self.settled(arg));
                    let passes = if op == And { value } else { self.b.not(value) };
                    let passes = self.b.binary(Or, passes, bits);
                    open = self.b.binary(And, open, passes);
                }
                open
            }
            _ => self.joined(ty, args),
        }
    }
}
