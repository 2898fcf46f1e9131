//! The imports that compilers leave for the driver to define: LLVM's intrinsics that the translator
//! has no instruction for, and the packed dot products under their mangled names.

use heddle_ir::{self as ir, Args, BinaryOp, CompareOp, UnaryOp, Value};

use super::emit::Argument;
use super::{Body, Operand};
use crate::types::Type;
use crate::{Checked, require};

#[derive(Clone)]
pub(super) enum Known {
    /// A function of OpenCL C on so many operands of one type, whose integers are signed or not.
    /// Any further operand is a flag that only allows more freedom.
    Function(&'static str, usize, bool),
    Unary(UnaryOp),
    /// A shift of two values side by side, to the left or to the right.
    FunnelShift {
        left: bool,
    },
    /// A function of OpenCL C that takes two `uint`s, and maybe a sum.
    PackedDot(String),
}

pub(super) fn find(import: &str) -> Option<Known> {
    if let Some(mangled) = import.strip_prefix("_Z") {
        let digits = mangled.bytes().take_while(u8::is_ascii_digit).count();
        let name = mangled[digits..].get(..mangled[..digits].parse().ok()?)?;
        let signs = ["dot_4x8packed_", "dot_acc_sat_4x8packed_"]
            .iter()
            .find_map(|it| name.strip_prefix(it))?;
        let exists = ["uu_uint", "ss_int", "us_int", "su_int"].contains(&signs);
        return exists.then(|| Known::PackedDot(name.into()));
    }
    // The last word names the type.
    let (name, _) = import.strip_prefix("llvm.")?.rsplit_once('.')?;
    let signed = !name.starts_with('u');
    Some(match name {
        "uadd.sat" | "sadd.sat" => Known::Function("add_sat", 2, signed),
        "usub.sat" | "ssub.sat" => Known::Function("sub_sat", 2, signed),
        "umin" | "smin" => Known::Function("min", 2, signed),
        "umax" | "smax" => Known::Function("max", 2, signed),
        "bitreverse" => Known::Function("bit_reverse", 1, false),
        "minnum" => Known::Function("fmin", 2, true),
        "maxnum" => Known::Function("fmax", 2, true),
        "fma" | "fmuladd" => Known::Function("fma", 3, true),
        "abs" => Known::Unary(UnaryOp::Abs),
        "bswap" => Known::Unary(UnaryOp::Bswap),
        "ctlz" => Known::Unary(UnaryOp::Clz),
        "cttz" => Known::Unary(UnaryOp::Ctz),
        "ctpop" => Known::Unary(UnaryOp::Popcount),
        "fshl" | "fshr" => Known::FunnelShift { left: name == "fshl" },
        _ => return None,
    })
}

impl Body<'_, '_> {
    pub(super) fn call_known_import(
        &mut self,
        known: Known,
        ty: &Type,
        args: &[Operand],
    ) -> Checked<Args> {
        let unit = ty.ir()?;
        let count = match known {
            Known::Function(_, count, _) => count,
            Known::Unary(_) => 1,
            Known::FunnelShift { .. } => 3,
            Known::PackedDot(_) => args.len().clamp(2, 3),
        };
        require!(args.len() >= count, "it passes too few arguments");
        self.componentwise(ty, &args[..count], |this, x| {
            Ok(match &known {
                &Known::Function(name, _, signed) => {
                    let param = ty.element().c_name(signed)?;
                    let passed: Vec<Argument> = x.chunks(1).map(|it| (&*param, it)).collect();
                    this.library_one(name, &passed, unit)
                }
                &Known::Unary(op) => this.emit(ir::Op::Unary(op), unit, x),
                &Known::FunnelShift { left } => this.funnel_shift(left, [x[0], x[1]], x[2]),
                Known::PackedDot(name) => {
                    let params =
                        ["uint", "uint", if name.ends_with("uint") { "uint" } else { "int" }];
                    let passed: Vec<Argument> = params.into_iter().zip(x.chunks(1)).collect();
                    this.library_one(name, &passed, unit)
                }
            })
        })
    }

    fn funnel_shift(&mut self, left: bool, [high, low]: [Value; 2], count: Value) -> Value {
        let count = self.binary_imm(BinaryOp::And, count, u64::from(self.func.ty(high).bits()) - 1);
        // The IR takes a count modulo the width, so this is the width less the count.
        let rest = self.binary_imm(BinaryOp::Mul, count, u64::MAX);
        let [up, down] = if left { [count, rest] } else { [rest, count] };
        let upper = self.binary(BinaryOp::Shl, high, up);
        let lower = self.binary(BinaryOp::LShr, low, down);
        let joined = self.binary(BinaryOp::Or, upper, lower);
        let stays = self.compare_imm(CompareOp::Eq, count, 0);
        self.select(stays, if left { high } else { low }, joined)
    }
}
