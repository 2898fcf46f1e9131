//! Arithmetic whose result the specification leaves open. Heddle promises that it does not depend on
//! the plan or on earlier launches, and that the interpreter gives it too.

use crate::generator::{Generator, INPUT_LEN};
use crate::tree::Node;
use crate::types::{FLOAT, Ty};

/// Contraction is on with each of them.
pub const OPTIONS: [&str; 8] = [
    "",
    "-cl-mad-enable",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only -cl-no-signed-zeros",
    "-cl-fast-relaxed-math",
    "-cl-fast-relaxed-math",
    "-cl-fast-relaxed-math",
    "-cl-fast-relaxed-math",
];

/// For `float` and its vectors.
pub const OPERATIONS: [&str; 16] = [
    "(# * # + #)",
    "(# - # * #)",
    "(# + # + #)",
    "(# * # * #)",
    "(# / scale)",
    "(# / (float)n)",
    "native_divide(#, #)",
    "native_recip(#)",
    "native_sqrt(#)",
    "native_rsqrt(#)",
    "native_sin(#)",
    "native_cos(#)",
    "native_exp(#)",
    "native_log(#)",
    "native_powr(#, #)",
    "half_exp2(#)",
];

/// Enough for several vectors of trips.
const MAX_TERMS: i64 = 100;

impl Generator {
    /// A sum or a product along a row, whose order shows in its last bits.
    pub fn float_sum(&mut self) -> Option<Node> {
        self.may_nest(12)?;
        let uniform = self.rng.percent(30);
        let row = self.index_below(INPUT_LEN - MAX_TERMS, uniform);
        let count = match self.rng.below(3) {
            0 => self.rng.range(2..MAX_TERMS).to_string(),
            _ => format!("min(n + 30, {MAX_TERMS})"),
        };
        let step = self.rng.pick(&[
            "+= ELEMENT",
            "+= ELEMENT * reals[j]",
            "-= ELEMENT * scale",
            "+= ELEMENT / n",
            "+= ELEMENT * #",
            "*= 1 + ELEMENT / 64",
        ]);
        let step = step.replace("ELEMENT", &format!("reals[{row} + j]"));
        let sums = self.outputs[1].clone();
        let (cell, head) = (self.cell(&sums), format!("for (int j = 0; j < {count}; j++)"));
        let template = match self.rng.percent(25) {
            true => format!("{head} {cell} {step};"),
            false => {
                let ty = self.rng.pick(&["float", "float", "float", "double"]);
                format!("{{\n{ty} sum = 1;\n{head} sum {step};\nf0 += sum;\n}}")
            }
        };
        let holes: Vec<_> = template.matches('#').map(|_| self.expr(FLOAT, 0)).collect();
        Some(Node::fill(&template, holes))
    }

    /// Arithmetic with an operand that is a constant only in specialized code.
    pub fn quotient(&mut self) -> Option<Node> {
        let known = self.rng.pick(&["n", "n", "(k | 1)", "nx", "(n * 0.3f)", "scale"]);
        let operation = self.rng.pick(&[
            "f0 += # / KNOWN;",
            "f0 = # / KNOWN + f0 / KNOWN;",
            "f0 += # * KNOWN * 0.7f;",
            "f0 = # * KNOWN + 0.1f + KNOWN;",
            "f0 += # * native_recip((float)KNOWN);",
            "f0 += # * native_sin((float)KNOWN) * rsqrt((float)KNOWN * KNOWN);",
        ]);
        Some(Node::fill(&operation.replace("KNOWN", known), [self.expr(FLOAT, 1)]))
    }

    /// Converts a float that is often out of range, infinite or a NaN.
    pub fn wild_conversion(&mut self) -> Option<Node> {
        let to =
            self.rng.pick(&["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"]);
        let from = Ty::of(self.rng.pick(&["float", "float", "double"]));
        let convert = match self.rng.below(3) {
            0 => format!("convert_{to}{}", self.rng.pick(&["", "_rte", "_rtp", "_rtn"])),
            _ => format!("({to})"),
        };
        let factor =
            self.rng.pick(&["-300.0f", "7e4f", "1e9f", "-3e9f", "5e18f", "1e30f", "INFINITY"]);
        let template = format!(
            "{{\nulong whole = {convert}(# * {factor});\nv0 = v0 * 3 + (uint)whole + (uint)(whole >> 33);\n}}"
        );
        Some(Node::fill(&template, [self.expr(from, 1)]))
    }
}
