//! Instructions on lanes of 8 and 16 bits.

use iced_x86::Code::{self, *};

use super::inst::Size;
use super::select::{Selector, imm8};
use crate::lir::{PackedOp, Value};

impl Selector<'_> {
    pub fn packed(&mut self, value: Value, op: PackedOp, bytes: u8) {
        let (code, count) = match op {
            PackedOp::Shl(count) => (VEX_Vpsllw_ymm_ymm_imm8, count),
            PackedOp::LShr(count) => (VEX_Vpsrlw_ymm_ymm_imm8, count),
            PackedOp::AShr(count) => (VEX_Vpsraw_ymm_ymm_imm8, count),
            _ => {
                let commutes = !matches!(op, PackedOp::Sub | PackedOp::SubSaturated);
                return self.three_address(value, binary_code(op, bytes), commutes);
            }
        };
        let source = self.in_reg(self.func.arg(value, 0), Size::Full);
        self.emit(code, &[self.out(value), source, imm8(count)]);
    }
}

fn binary_code(op: PackedOp, bytes: u8) -> Code {
    match (op, bytes) {
        (PackedOp::Add, 1) => VEX_Vpaddb_ymm_ymm_ymmm256,
        (PackedOp::Add, 2) => VEX_Vpaddw_ymm_ymm_ymmm256,
        (PackedOp::Sub, 1) => VEX_Vpsubb_ymm_ymm_ymmm256,
        (PackedOp::Sub, 2) => VEX_Vpsubw_ymm_ymm_ymmm256,
        (PackedOp::SMin, 1) => VEX_Vpminsb_ymm_ymm_ymmm256,
        (PackedOp::SMin, 2) => VEX_Vpminsw_ymm_ymm_ymmm256,
        (PackedOp::SMax, 1) => VEX_Vpmaxsb_ymm_ymm_ymmm256,
        (PackedOp::SMax, 2) => VEX_Vpmaxsw_ymm_ymm_ymmm256,
        (PackedOp::UMin, 1) => VEX_Vpminub_ymm_ymm_ymmm256,
        (PackedOp::UMin, 2) => VEX_Vpminuw_ymm_ymm_ymmm256,
        (PackedOp::UMax, 1) => VEX_Vpmaxub_ymm_ymm_ymmm256,
        (PackedOp::UMax, 2) => VEX_Vpmaxuw_ymm_ymm_ymmm256,
        (PackedOp::Average, 1) => VEX_Vpavgb_ymm_ymm_ymmm256,
        (PackedOp::Average, 2) => VEX_Vpavgw_ymm_ymm_ymmm256,
        (PackedOp::AddSaturated, 1) => VEX_Vpaddusb_ymm_ymm_ymmm256,
        (PackedOp::AddSaturated, 2) => VEX_Vpaddusw_ymm_ymm_ymmm256,
        (PackedOp::SubSaturated, 1) => VEX_Vpsubusb_ymm_ymm_ymmm256,
        (PackedOp::SubSaturated, 2) => VEX_Vpsubusw_ymm_ymm_ymmm256,
        (PackedOp::Mul, 2) => VEX_Vpmullw_ymm_ymm_ymmm256,
        _ => unreachable!("{op:?} is not legal on lanes of {bytes} bytes"),
    }
}
