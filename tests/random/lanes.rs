//! Statements that fill registers in other ways than with 32 bits from each work-item.

use crate::generator::{Generator, INPUT_LEN};
use crate::tree::{Node, node};
use crate::types::{FLOAT, Ty, UINT};

impl Generator {
    /// Arithmetic on bytes and shorts, which C does in `int`.
    pub fn narrow_arithmetic(&mut self) -> Option<Node> {
        let cells = self.outputs[2].clone();
        let ty = if cells.ty.bits() < 32 { cells.ty } else { Ty::of("uchar") };
        let index = self.rng.pick(&["id % 1000", "min((int)id, 1000)", "gx % 512 * 3", "gx % 512"]);
        let mut text = String::from("{\n");
        for name in ["a", "b", "c"] {
            let own = self.rng.pick(&[ty.scalar, ty.scalar, ty.scalar, "uchar", "char", "short"]);
            let offset = self.rng.range(0..3);
            text += &format!("{own} {name}_ = ((global const {own} *)in)[{index} + {offset}];\n");
        }
        let steps: Vec<Node> = (0..self.rng.range(1..7))
            .map(|_| {
                node![format!("{} = {};", self.rng.pick(&["a_", "b_"]), self.narrow_value(ty, 2))]
            })
            .collect();
        let repeat = self.may_nest(3).filter(|()| self.rng.percent(30));
        let repeat = repeat.map_or("", |()| "for (int j = 0; j < (n & 3); j++) ");
        let end = match cells.ty.bits() < 32 {
            true => format!("cells[{}] = a_ ^ b_;", self.own(&cells)),
            false => "v0 += a_ * 3 + b_;".to_owned(),
        };
        Some(node![format!("{text}{repeat}{{\n"), steps, format!("}}\n{end}\n}}")])
    }

    /// An `int` within 2^17 of zero.
    fn narrow_value(&mut self, ty: Ty, depth: u32) -> String {
        if depth == 0 {
            let leaves = ["a_", "a_", "b_", "b_", "c_", "c_", "3", "200", "-7", "(n & 255)"];
            return format!("(int){}", self.rng.pick(&leaves));
        }
        let [x, y] = [(); 2].map(|()| {
            let depth = self.rng.range(0..depth.into()) as u32;
            self.narrow_value(ty, depth)
        });
        let (count, order) = (self.rng.range(1..8), self.rng.pick(&["<", "<=", "==", "!=", ">"]));
        let fitted = self.rng.pick(&[ty.scalar, "short", "ushort", "uchar"]);
        let value = match self.rng.below(12) {
            0 | 1 => format!("{x} {} {y}", self.rng.pick(&["+", "-", "&", "|", "^"])),
            2 => format!("(uint){x} * {y}"),
            3 => format!("(uint){x} << {count}"),
            4 => format!("({x} + {y}) >> {count}"),
            5 => format!("({x} + {y} + {}) >> 1", self.rng.range(0..3)),
            6 => format!("{}({x}, {y})", self.rng.pick(&["min", "max"])),
            7 => format!("convert_{ty}_sat({x} {} {y})", self.rng.pick(&["+", "-"])),
            8 => format!("abs({x} - {y})"),
            9 => format!("{x} {order} {y} ? {y} : c_"),
            10 => format!("{} ? {x} : {y}", self.rng.pick(&["n & 1", "id & 2"])),
            _ => {
                let name =
                    self.rng.pick(&["add_sat", "sub_sat", "rhadd", "hadd", "abs_diff", "min"]);
                format!("{name}(({ty}){x}, ({ty}){y})")
            }
        };
        format!("(int)({fitted})({value})")
    }

    /// A block of a matrix product, with more sums than there are registers.
    pub fn many_sums(&mut self) -> Option<Node> {
        self.may_nest(12)?;
        let (name, ty) = self.rng.pick(&[("in", UINT), ("reals", FLOAT)]);
        let (rows, columns) = (self.rng.range(2..6), self.rng.range(4..8));
        let [first, second] =
            [false, true].map(|uniform| self.index_below(INPUT_LEN - 100, uniform));
        let (mut start, mut step, mut end) = (String::new(), String::new(), String::new());
        for (row, column) in (0..rows * columns).map(|at| (at / columns, at % columns)) {
            let sum = format!("c{row}{column}");
            // Some sums read another, and so must stay with it.
            let tie = if column > 0 && self.rng.percent(5) {
                format!(" - c{row}0")
            } else {
                String::new()
            };
            start += &format!("{ty} {sum} = {row};\n");
            step += &format!(
                "{sum} += {name}[{first} + j + {row}] * {name}[{second} + j * 7 + {column}]{tie};\n"
            );
            end += &format!("v0 = v0 * 3 + {};\n", UINT.convert(ty, &sum));
        }
        let uniform = self.rng.percent(70);
        let trips = self.index_below(12, uniform).int();
        Some(node![format!("{{\n{start}for (int j = 0; j < {trips}; j++) {{\n{step}}}\n{end}}}")])
    }

    /// Rounds of arithmetic on explicit vectors, whose components change places.
    pub fn vector_rounds(&mut self) -> Option<Node> {
        self.may_nest(4)?;
        let tuples = self.outputs[3].clone();
        let ty = if tuples.ty.is_float() { tuples.ty } else { tuples.ty.wrapping() };
        let step = |generator: &mut Self| {
            let order: String = match generator.rng.below(3) {
                0 => (0..ty.len).map(|at| ((at + 1) % ty.len).to_string()).collect(),
                1 => (0..ty.len).map(|_| generator.rng.below(ty.len).to_string()).collect(),
                _ => (0..ty.len).map(|at| at.to_string()).collect(),
            };
            let forms = [
                "p += q.s@;",
                "q = p.s@ - q;",
                "p = p < q ? q.s@ : p;",
                "if (j == n) q = p.s@;",
                "q += p * p;",
            ];
            node![generator.rng.pick(&forms).replace('@', &order)]
        };
        let steps: Vec<Node> = (0..self.rng.range(1..6)).map(|_| step(self)).collect();
        let (cell, from) = (format!("tuples[{}]", self.own(&tuples)), tuples.ty);
        let template = format!(
            "{{\n{ty} p = {}, q = #;\nfor (int j = 0; j <= (n & 3); j++) {{\n#}}\n{cell} = {};\n}}",
            ty.convert(from, &cell),
            from.convert(ty, "(p + q)"),
        );
        Some(Node::fill(&template, [self.expr(ty, 0), steps.into()]))
    }

    /// A loop over a private array of structs, with sums of floats under conditions.
    pub fn pair_loop(&mut self) -> Option<Node> {
        self.may_nest(2 * 37)?;
        let (count, start) =
            (self.rng.pick(&[16, 32, 37]), self.index_below(INPUT_LEN - 40, false));
        let updates = [
            "e += d;",
            "e -= d * d;",
            "if (d < 0.25f) e = fma(d, d, e);",
            "f = d > 0 ? f + d : f - 1;",
            "if (flags & 1) f += atoms[j].y * d;",
            "atoms[j].z += d * 3;",
            "if (d > 0.5f) hits += j;",
            "e = d - e;",
        ];
        let updates: Vec<Node> =
            (0..self.rng.range(1..5)).map(|_| node![self.rng.pick(&updates)]).collect();
        let template = format!(
            "{{\nstruct {{ float x, y, z; }} atoms[{count}];\nfloat e = 0, f = -0.0f;\nuint flags = #, hits = 0;\n\
             for (int j = 0; j < {count}; j++) {{\n\
             atoms[j].x = reals[{start} + j]; atoms[j].y = j; atoms[j].z = n;\n}}\n\
             for (int j = 0; j < {}; j++) {{\n\
             float d = atoms[j].x * 0.125f - atoms[j].y;\nd -= floor(d + 0.5f) * 0.75f;\n\
             d = sqrt(d * d + 1) / (fabs(d) + 2) - d * (d * 0.5f + 0.25f) + fmin(d, 0.5f) * d;\n\
             if (d < 0.9f) {{\n#}}\nflags >>= 1;\n}}\n\
             f0 = e + f + atoms[id % {count}].z;\nv0 += hits + flags;\n}}",
            self.rng.pick(&[count.to_string(), format!("min(n, {count})")]),
        );
        Some(Node::fill(&template, [self.expr(UINT, 0), updates.into()]))
    }

    /// A step of a sorting network, whose masks are computed.
    pub fn computed_shuffle(&mut self) -> Option<Node> {
        let [first, second] = [(); 2].map(|()| self.index_below(INPUT_LEN / 4, false));
        let pick = self.rng.pick(&["(as_uint4(q < p) & 4)", "as_uint4(-(q < p))", "(p & 1) * 3"]);
        Some(node![format!(
            "{{\nuint4 p = vload4({first}, in), q = vload4({second}, in);\n\
             p = shuffle2(p, q, (uint4)(0, 1, 2, 3) + {pick});\nv0 += p.x * 3 + p.y * 5 + p.z * 7 + p.w;\n}}"
        )])
    }
}
