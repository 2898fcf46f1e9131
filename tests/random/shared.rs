//! Statements through which work-items share memory, with results that no order of theirs changes.

use crate::generator::Generator;
use crate::launch::Style;
use crate::tree::{Node, node};
use crate::types::{Ty, UINT};

const LOCAL_BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";

impl Generator {
    pub fn atomic(&mut self) -> Option<Node> {
        let uniform = self.rng.percent(50);
        // Each operation has counters of its own, on which it commutes.
        let operations = ["add", "sub", "xor", "or", "and", "min", "max"];
        let which = self.rng.below(operations.len());
        let (operation, cell) = (operations[which], self.index_below(4, uniform));
        let own = self.own(&self.outputs[0].clone());
        let template = match self.rng.below(8) {
            0 => return Some(node!["atomic_add(&counters[28], atomic_inc(&counters[29]) * 3);"]),
            1 => return Some(node!["atomic_xor(&counters[30], atomic_add(&counters[31], 5u));"]),
            2 => format!("v1 = atomic_{}(&out[{own}], #);", self.rng.pick(&[operation, "xchg"])),
            3 => format!("v1 = atomic_cmpxchg(&out[{own}], v0 & 3, #);"),
            _ => format!("atomic_{operation}(&counters[{} + {cell}], #);", 4 * which),
        };
        Some(Node::fill(&template, [self.expr(UINT, 1)]))
    }

    /// Updates a counter by a compare-and-swap that is tried until it holds.
    pub fn retried_swap(&mut self) -> Option<Node> {
        let (first, op) = self.rng.pick(&[(0, "+"), (4, "-"), (8, "^"), (12, "|")]);
        let cell = format!("counters[{first} + {}]", self.index_below(4, false));
        let swap = format!("atomic_cmpxchg(cell, old, old {op} operand)");
        let retries = match self.rng.percent(50) {
            true => format!("do old = atomic_or(cell, 0); while ({swap} != old);"),
            false => format!(
                "uint found = 0;\ndo {{\nold = found;\nfound = {swap};\n}} while (found != old);"
            ),
        };
        let template =
            format!("{{\nglobal uint *cell = &{cell};\nuint old, operand = #;\n{retries}\n}}");
        Some(Node::fill(&template, [self.expr(UINT, 1)]))
    }

    pub fn barrier(&mut self) -> Option<Node> {
        (self.scope.uniform && self.launches.style == Style::Groups).then(|| node![LOCAL_BARRIER])
    }

    /// Memory of the group that is not in use: its declaration as `name`, its type and its barrier.
    pub fn claim(&mut self, name: &str) -> Option<(String, Ty, &'static str)> {
        self.barrier().and(self.may_nest(1))?;
        let commons = format!("commons + group * {}", self.launches.largest_group());
        let (space, memory, ty) = match (self.scope.views.len(), self.rng.below(3)) {
            (0, 0) => ("global", &*commons, UINT),
            (0, _) => ("local", "tile", self.tile_type),
            (1, _) if self.scope.in_kernel => ("local", "scratch", UINT),
            _ => return None,
        };
        let barrier =
            if space == "local" { LOCAL_BARRIER } else { "barrier(CLK_GLOBAL_MEM_FENCE);" };
        let first = self.element(space, ty, &format!("({memory})"), "0");
        Some((format!("{space} {ty} *{name} = &{first};"), ty, barrier))
    }

    /// Every work-item writes a cell, and after a barrier any may read any.
    pub fn exchange(&mut self) -> Option<Node> {
        let view = self.fresh("view");
        let (declaration, ty, barrier) = self.claim(&view)?;
        let write = match self.rng.below(6) {
            0 => format!("{view}[size - 1 - lid] = #;"),
            1 => format!("{view}[(lid + n) % size] = #;"),
            2 => format!("if (lid == 0) for (int i = 0; i < size; i++) {view}[i] = #;"),
            _ => format!("{view}[lid] = #;"),
        };
        let value = self.expr(ty, 1);
        self.scope.views.push((view.clone(), ty));
        let (variable, variable_type) = self.rng.pick(&self.scope.variables[..3]);
        let (first, from) = self.view();
        let first = first.text() + if from.len > 1 { ".s1" } else { "" };
        let first = vec![node![format!(
            "{variable} = {};",
            variable_type.convert(from.component(), &first)
        )]];
        let body = self.block(|scope| scope.exits.clear());
        self.scope.views.pop();
        let template = format!("{{\n{declaration}\n{write}\n{barrier}\n##{barrier}\n}}");
        Some(Node::fill(&template, [value, first.into(), body]))
    }

    /// A reduction or a scan in steps.
    pub fn tree(&mut self) -> Option<Node> {
        let (declaration, ty, barrier) = self.claim("t").filter(|_| self.scope.trips <= 15)?;
        let op = if ty.is_float() || ty == ty.wrapping() { "+=" } else { "^=" };
        let counter = self.rng.pick(&["int", "uint"]);
        let steps = match self.rng.below(4) {
            0 => format!("d = size / 2; d > 0; d >>= 1) {{\nif (lid < d) t[lid] {op} t[lid + d];"),
            1 => format!(
                "d = 1; d < size; d *= 2) {{\nif (lid % (2 * d) == 0 && lid + d < size) t[lid] {op} t[lid + d];"
            ),
            2 => format!(
                "d = 1; d < size; d *= 2) {{\nif (2 * d * lid + d < size) t[2 * d * lid] {op} t[2 * d * lid + d];"
            ),
            _ => format!(
                "d = 1; d < size; d *= 2) {{\n{ty} x = t[lid];\nif (lid >= d) x {op} t[lid - d];\n{barrier}\nt[lid] = x;"
            ),
        };
        let result =
            format!("t[{}]{}", self.rng.pick(&["0", "lid"]), if ty.len > 1 { ".s0" } else { "" });
        let template = format!(
            "{{\n{declaration}\nt[lid] = #;\n{barrier}\nfor ({counter} {steps}\n{barrier}\n}}\n{}v0 ^= {};\n{barrier}\n}}",
            self.rng.pick(&["", "if (lid == 0) "]),
            UINT.convert(ty.component(), &result),
        );
        Some(Node::fill(&template, [self.expr(ty, 1)]))
    }

    /// A histogram with atomics on local memory.
    pub fn tally(&mut self) -> Option<Node> {
        self.barrier().filter(|_| self.scope.in_kernel)?;
        let operation = self.rng.pick(&["add", "add", "max", "xor"]);
        let update = match self.rng.percent(30) {
            true => "v1 += atomic_inc(&bins[# % 5]) < size + (# & 1)".to_owned(),
            false => format!("atomic_{operation}(&bins[# % 5], #)"),
        };
        let template = format!(
            "for (int i = lid; i < 5; i += size) bins[i] = 0;\n{LOCAL_BARRIER}\nif (#) {update};\n\
             {LOCAL_BARRIER}\nv0 += bins[lid % 5];\n{LOCAL_BARRIER}"
        );
        Some(Node::fill(
            &template,
            [self.condition(false, 1), self.expr(UINT, 1), self.expr(UINT, 1)],
        ))
    }
}
