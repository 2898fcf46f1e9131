//! Generic pointers that know their address space.
//!
//! All spaces share the host's addresses, so a generic pointer is usually just an address. Where a
//! program may ask for the space, as with `to_local`, the top bits of the pointer hold it. A tag
//! hides from the optimizer which object is meant, so other programs go without.

use heddle_ir::abi::generic::{SHIFT, tag};
use heddle_ir::{BinaryOp, CastOp, CompareOp, Op, Space, Type, Value};

use super::Lowerer;

impl Lowerer<'_> {
    /// An address that can be accessed.
    pub(super) fn untagged(&mut self, pointer: Value) -> Value {
        let ty = self.func.ty(pointer);
        if !self.tags || ty.space() != Some(Space::Generic) {
            return pointer;
        }
        let bits = self.integer_bits(pointer);
        let address = self.binary_imm(BinaryOp::And, bits, (1 << SHIFT) - 1);
        self.cast(CastOp::Bitcast, ty, address)
    }

    pub(super) fn change_space(&mut self, mut pointer: Value, to: Type) -> Value {
        let tag = tag(self.func.ty(pointer).space());
        if to.space() != Some(Space::Generic) {
            pointer = self.untagged(pointer);
        } else if self.tags && tag != 0 {
            let bits = self.integer_bits(pointer);
            let is_null = self.compare_imm(CompareOp::Eq, bits, 0);
            let tagged = self.binary_imm(BinaryOp::Or, bits, tag << SHIFT);
            pointer = self.inst(Op::Select, Type::I64, &[is_null, bits, tagged]);
        }
        self.cast(CastOp::Bitcast, to, pointer)
    }

    /// An `int` of 0 or 1.
    pub(super) fn is_in_space(&mut self, pointer: Value, space: Space) -> Value {
        let bits = self.integer_bits(pointer);
        let found = self.binary_imm(BinaryOp::LShr, bits, SHIFT);
        let truth = self.compare_imm(CompareOp::Eq, found, tag(Some(space)));
        self.cast(CastOp::ZExt, Type::I32, truth)
    }
}
