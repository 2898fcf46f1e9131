//! Statements that need OpenCL C 3.0 or an extension.

use crate::generator::Generator;
use crate::tree::{Node, Part};
use crate::types::{FLOAT, Ty, UINT};

impl Generator {
    /// A collective function of a sub-group or a work-group, in uniform control flow.
    pub fn collective(&mut self) -> Option<Node> {
        self.barrier().filter(|_| self.launches.modern)?;
        if self.rng.percent(85) {
            return Some(self.sub_group_call());
        }
        let function = self.rng.pick(&["reduce_add", "scan_exclusive_max", "scan_inclusive_add"]);
        self.may_nest(10)?;
        Some(Node::fill(&format!("v0 ^= work_group_{function}(#);"), [self.expr(UINT, 1)]))
    }

    fn sub_group_call(&mut self) -> Node {
        let (variable, ty) = self.rng.pick(&self.scope.variables);
        let scalar = ty.component();
        // A signed sum may overflow, and the least of two float zeros has either sign.
        let wraps = scalar.is_float() || scalar == scalar.wrapping();
        let operation = match scalar.is_float() || wraps && self.rng.percent(50) {
            true => "add",
            false => self.rng.pick(&["min", "max"]),
        };
        let (kind, step) =
            (self.rng.pick(&["reduce", "scan_inclusive", "scan_exclusive"]), self.rng.range(1..8));
        let (call, result) = match self.rng.below(8) {
            0..3 => (format!("sub_group_{kind}_{operation}(x)"), scalar),
            3 => ("sub_group_broadcast(x, u % get_sub_group_size())".to_owned(), scalar),
            4 => ("sub_group_shuffle(x, # % get_sub_group_size())".to_owned(), scalar),
            5 => {
                let template = format!(
                    "{{\n{scalar} x = #, y = sub_group_shuffle_xor(x, {step});\n\
                     if ((get_sub_group_local_id() ^ {step}) < get_sub_group_size()) {variable} = y;\n}}"
                );
                return Node::fill(&template, [self.expr(scalar, 1)]);
            }
            6 => ("sub_group_ballot(x < #).x + get_sub_group_id()".to_owned(), UINT),
            _ => (format!("sub_group_{}(x < #)", self.rng.pick(&["any", "all"])), Ty::of("int")),
        };
        let value = ty.convert(result, &format!("({call})"));
        let mut holes = vec![self.expr(scalar, 1)];
        holes.extend(value.matches('#').map(|_| self.expr(UINT, 1)));
        Node::fill(&format!("{{\n{scalar} x = #;\n{variable} = {value};\n}}"), holes)
    }

    /// Control flow that differs between sub-groups, or votes in flow that differs within one.
    pub fn sub_group_flow(&mut self) -> Option<Node> {
        self.barrier().filter(|_| self.launches.modern).and(self.may_nest(4))?;
        let body = self.block(|scope| {
            (scope.uniform, scope.trips) = (false, scope.trips * 4);
            scope.exits.clear();
        });
        let (call, vote) = (vec![self.sub_group_call()].into(), self.condition(false, 1));
        let (template, holes): (&str, Vec<Part>) = match self.rng.below(5) {
            0 => ("if (sub_group_any(#)) {\n##}", vec![vote, body, call]),
            1 => (
                "for (int left = 4; left > 0 && sub_group_any(#); left--) {\n##}",
                vec![vote, body, call],
            ),
            2 => ("for (int left = get_sub_group_id() & 3; left--;) {\n##}", vec![call, body]),
            3 => (
                "if (#) {\n#v0 += sub_group_ballot(v1 & 1).x + sub_group_broadcast_first(v1);\n}",
                vec![vote, body],
            ),
            _ => (
                "for (uint key = # & 3, done = 0; !done;) {\n\
                 if (key == sub_group_broadcast_first(key)) {\n\
                 v0 += sub_group_ballot(1).x;\n#done = 1;\n}\n}",
                vec![self.expr(UINT, 1), body],
            ),
        };
        Some(Node::fill(template, holes))
    }

    /// An exchange through memory within each sub-group.
    pub fn sub_group_exchange(&mut self) -> Option<Node> {
        let (declaration, ty, barrier) = self.claim("t").filter(|_| self.launches.modern)?;
        let other = "lid - get_sub_group_local_id() + (get_sub_group_local_id() + u) % get_sub_group_size()";
        let read = format!("t[{other}]{}", if ty.len > 1 { ".s0" } else { "" });
        let template = format!(
            "{{\n{declaration}\nt[lid] = #;\nsub_group_{barrier}\nv0 += {};\n{barrier}\n}}",
            UINT.convert(ty.component(), &read)
        );
        Some(Node::fill(&template, [self.expr(ty, 1)]))
    }

    /// Generic pointers, C11 atomics, a program-scope variable, `half` and the integer extensions.
    pub fn extension(&mut self) -> Option<Node> {
        self.launches.modern.then_some(())?;
        let (template, ty) = match self.rng.below(8) {
            0 | 1 => {
                let access = self.rng.pick(&["*g += #", "v0 ^= *g + #", "v0 += !to_global(g) + #"]);
                let template = format!("{{\nuint *g = &v1;\nif (#) g = mine;\n{access};\n}}");
                return Some(Node::fill(&template, [self.condition(false, 1), self.expr(UINT, 1)]));
            }
            2 => (
                "atomic_fetch_add_explicit((global atomic_uint *)counters, #, memory_order_relaxed);",
                UINT,
            ),
            3 => ("v1 = atomic_exchange((atomic_uint *)mine, #);", UINT),
            4 => ("v0 += weights[# & 3];", UINT),
            5 => ("f0 = (half)# * (half)# + (half)1.5f;", FLOAT),
            6 => ("v0 = bitfield_insert(bit_reverse(#), v1, # & 15, u);", UINT),
            _ => ("v1 = dot_acc_sat_4x8packed_uu_uint(#, #, v0);", UINT),
        };
        let holes: Vec<Part> = template.matches('#').map(|_| self.expr(ty, 1)).collect();
        Some(Node::fill(template, holes))
    }
}
