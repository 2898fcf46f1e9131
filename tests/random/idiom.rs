//! Statements in the shapes that real kernels have, and that the optimizer looks for.

use crate::generator::{Generator, INPUT_LEN};
use crate::launch::Style;
use crate::tree::{Node, Part, node};
use crate::types::UINT;

impl Generator {
    /// Reads elements that lie side by side, some of them twice and some not at all.
    pub fn neighbours(&mut self) -> Option<Node> {
        let (name, ty) = self.rng.pick(&self.inputs);
        let (id, stride) = (self.index(false), self.rng.pick(&[1, 1, 2, 3, 4, 8]));
        let base = self.confine(id.with("*", stride), INPUT_LEN - 8);
        let reads = (0..self.rng.range(2..6)).map(|_| {
            let (to, to_type) = self.rng.pick(&self.scope.variables[..3]);
            let component =
                if ty.len > 1 { format!(".s{}", self.rng.below(ty.len)) } else { String::new() };
            let read = format!("{name}[{base} + {}]{component}", self.rng.range(0..stride.max(3)));
            node![format!("{to} = {to} * 3 + {};", to_type.convert(ty.component(), &read))]
        });
        Some(node!["{\n", reads.collect::<Vec<_>>(), "}"])
    }

    /// Reads neighbouring elements, each under one of two conditions.
    pub fn guarded_reads(&mut self) -> Option<Node> {
        let base = self.index_below(INPUT_LEN - 8, false);
        let own = self.own(&self.outputs[0].clone());
        let read = |at: i64| {
            let test = self.rng.pick(&["p", "p", "!p", "q"]);
            let offset = self.rng.pick(&[at.to_string(), at.to_string(), "(v0 & 7)".to_owned()]);
            let write =
                if self.rng.percent(10) { format!("out[{own}] = v0;\n") } else { String::new() };
            let source = if self.rng.percent(15) {
                format!("out[{own}]")
            } else {
                format!("in[{base} + {offset}]")
            };
            node![format!(
                "{write}v0 = v0 * 3 + ({test} ? {source} : {});",
                self.rng.pick(&["0", "n", "v0"])
            )]
        };
        let reads: Vec<Node> = (0..6).map(read).collect();
        let conditions = [self.condition(false, 1), self.condition(false, 1)];
        Some(Node::fill("{\nbool p = #, q = #;\n#}", conditions.into_iter().chain([reads.into()])))
    }

    /// Work-items share out a fixed amount of work, so that most make the same number of trips.
    pub fn strided_loop(&mut self) -> Option<Node> {
        self.may_nest(5)?;
        let (step, ty) = (self.rng.pick(&[4, 16, 24]), self.rng.pick(&["int", "uint", "size_t"]));
        let end = step * self.rng.range(1..5) + self.rng.pick(&[0, 0, 0, -1, 1]);
        let starts = step + self.rng.pick(&[0, 0, 1]);
        let start = self.index_below(starts, false);
        let test = self.rng.pick(&["<", "<", "<="]);
        Some(node![format!(
            "for ({ty} j = {start}; j {test} {end}; j += {step}) v0 = v0 * 3 + in[j];"
        )])
    }

    /// Writes a work-item's cells one after another, each perhaps from the others.
    pub fn fill(&mut self) -> Option<Node> {
        let array = self.rng.pick(&self.outputs);
        let (first, count) = (self.rng.pick(&[0, 0, 0, 1]), array.slots.min(8));
        let cell = |slot: i64| {
            format!("{}[{}]", array.name, array.layout.replace('#', &(slot % count).to_string()))
        };
        let stores = (first..first + count).map(|slot| {
            let value: Part = match self.rng.percent(25) {
                true => cell(self.rng.range(0..count)).into(),
                false => self.expr(array.ty, 1),
            };
            node![format!("{} = ", cell(slot)), value, ";"]
        });
        Some(node!["{\n", stores.collect::<Vec<_>>(), "}"])
    }

    /// Writes a work-item's cells as words, and between the writes reads them in smaller pieces.
    pub fn punned(&mut self) -> Option<Node> {
        let array = self.outputs[0].clone();
        let count = array.slots.min(8);
        let cell = |slot: i64| format!("out[{}]", array.layout.replace('#', &slot.to_string()));
        let (piece, per_cell) = self.rng.pick(&[("uchar", 4), ("ushort", 2)]);
        // The reads start near the first cell that is written, on either side of its border.
        let first = self.rng.range(0..count);
        let first_read = (first * per_cell + self.rng.range(-2..2)).max(0);
        let mut statements = Vec::new();
        for (slot, read) in (first..count).zip(first_read..) {
            statements.push(node![format!("{} = ", cell(slot)), self.expr(UINT, 0), ";"]);
            let (from, at) = (cell(read / per_cell % count), read % per_cell);
            statements.push(node![format!("v0 = v0 * 3 + ((global {piece} *)&{from})[{at}];")]);
        }
        Some(node!["{\n", statements, "}"])
    }

    /// A variable that only some work-items set, and only those read, perhaps after a barrier.
    pub fn conditional_variable(&mut self) -> Option<Node> {
        self.may_nest(1)?;
        let [is_set, late] = ["is_set", "late"].map(|prefix| self.fresh(prefix));
        let uniform = self.rng.percent(70);
        let value = format!("in[{}]", self.index_below(INPUT_LEN, uniform));
        let value = value + self.rng.pick(&["", "", " + id"]);
        let template = format!(
            "{{\nbool {is_set} = #;\nuint {late};\nif ({is_set}) {late} = {value};\n##\
             if ({is_set}) v0 += {late};\n}}"
        );
        let barrier: Vec<Node> = self.barrier().into_iter().collect();
        Some(Node::fill(&template, [self.condition(false, 1), barrier.into(), self.block(|_| {})]))
    }

    /// Sums a window of a grid whose borders are clamped, skipped or wrapped.
    pub fn stencil(&mut self) -> Option<Node> {
        self.may_nest(9)?;
        let (name, ty) = self.rng.pick(&self.inputs);
        let (x, y) =
            ("(int)gx + dx", if self.launches.dims > 1 { "(int)gy + dy" } else { "dy + 1" });
        let width = self.rng.pick(&["n", "min((int)nx, 320)", "61"]);
        let (guard, index) = match self.rng.below(4) {
            0 => (
                format!("if ({x} >= 0 && {x} < w && {y} >= 0 && {y} < h) "),
                format!("({y}) * w + {x}"),
            ),
            1 => (String::new(), format!("({y} + h) % h * w + ({x} + w) % w")),
            2 => (
                String::new(),
                format!("max(min({y}, h - 1), 0) * w + ({x} < 0 ? 0 : {x} >= w ? w - 1 : {x})"),
            ),
            _ => (String::new(), format!("clamp({y}, 0, h - 1) * w + clamp({x}, 0, w - 1)")),
        };
        let (to, to_type) = self.rng.pick(&self.scope.variables[..3]);
        let read = format!("{name}[{index}]{}", if ty.len > 1 { ".s0" } else { "" });
        Some(node![format!(
            "{{\nint w = {width}, h = {INPUT_LEN} / w, r = {};\nfor (int dy = -r; dy <= r; dy++) \
             for (int dx = -r; dx <= r; dx++) {guard}{to} = {to} * 3 + {};\n}}",
            self.rng.pick(&["1", "n & 1"]),
            to_type.convert(ty.component(), &read),
        )])
    }

    /// Uses the pointers and the truth value that live as long as the function.
    pub fn indirect(&mut self) -> Option<Node> {
        let array = self.outputs[0].clone();
        let (step, index) = (self.positive().with("min", 40), self.index_below(INPUT_LEN, false));
        Some(match self.rng.below(9) {
            0 => node![format!("cursor = in + {index};")],
            1 => node![format!("if (cursor - in < {}) cursor += {step};", INPUT_LEN - 40)],
            2 => node!["v1 += *cursor;"],
            3 => node![format!("mine = out + ({});", self.own(&array))],
            4 => node!["*mine += ", self.value(UINT), ";"],
            5 => node![format!("near = array + {};", self.confine(index, 6))],
            6 => node!["*near = ", self.value(self.array_type), ";"],
            7 => node![format!("v0 += {};", UINT.convert(self.array_type, "*near"))],
            _ => node!["flag = ", self.condition(false, 1), ";"],
        })
    }

    /// A loop in which one variable takes over another's value, so that both are live together.
    pub fn recurrence(&mut self) -> Option<Node> {
        self.may_nest(5)?;
        let barrier: Vec<Node> = self.barrier().into_iter().collect();
        let count = self.index_below(5, !barrier.is_empty()).int();
        let step = self.rng.pick(&["v1 = v0;\nv0 = old + #;", "v1 = v0 ^ #;\nv0 = old;"]);
        let template = format!("for (int j = 0; j < {count}; j++) {{\nuint old = v1;\n{step}\n#}}");
        Some(Node::fill(&template, [self.expr(UINT, 1), barrier.into()]))
    }

    /// Any number of work-items store the same value to one address.
    pub fn signal(&mut self) -> Option<Node> {
        let uniform = self.rng.percent(50);
        let cell = self.index_below(64, uniform);
        Some(node!["if (", self.condition(false, 1), format!(") signals[{cell}] = n;")])
    }

    /// Every work-item reads the whole of a view, or a row or a column of it.
    pub fn sweep(&mut self) -> Option<Node> {
        self.may_nest(32).filter(|()| self.launches.style == Style::Groups)?;
        let (view, ty) = self.scope.views.last()?.clone();
        let walks = [
            ("min((int)size, 32)", "j"),
            ("sx", "ly * sx + j"),
            ("sy", "j * sx + lx"),
            ("sx", "j * sy + ly"),
        ];
        let (count, index) =
            self.rng.pick(if self.launches.dims > 1 { &walks } else { &walks[..1] });
        let (to, to_type) = self.rng.pick(&self.scope.variables[..3]);
        let read = to_type.convert(
            ty.component(),
            &format!("{view}[{index}]{}", if ty.len > 1 { ".s1" } else { "" }),
        );
        let template = format!("for (int j = 0; j < {count}; j++) {to} += {read} * #;");
        Some(Node::fill(&template, [self.expr(to_type, 0)]))
    }
}
