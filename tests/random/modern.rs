//! Statements that need OpenCL C 3.0 or an extension.

use crate::generator::Generator;
use crate::tree::{Node, Part};
use crate::types::{FLOAT, Ty, UINT};

impl Generator {
    /// What stands before the kernel to ask for a size of sub-groups, if anything.
    pub fn sub_group_attribute(&mut self) -> String {
        if !self.launches.modern || self.rng.percent(40) {
            return String::new();
        }
        format!(
            "__attribute__((intel_reqd_sub_group_size({})))\n",
            self.rng.pick(&[8, 16, 16, 32, 32])
        )
    }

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
        let (call, result) = match self.rng.below(10) {
            8 => {
                (format!("sub_group_clustered_reduce_{operation}(x, {})", 1 << (step % 4)), scalar)
            }
            9 => {
                // In a last, smaller sub-group, the others may not be there.
                let place =
                    format!("(get_sub_group_local_id() + {step}) % get_max_sub_group_size()");
                let template = format!(
                    "{{\n{scalar} x = #, y = intel_sub_group_shuffle_down(x, ({scalar})#, {step});\n\
                     if ({place} < get_sub_group_size()) {variable} = y;\n}}"
                );
                return Node::fill(&template, [self.expr(scalar, 1), self.expr(scalar, 1)]);
            }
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
        let (template, holes): (&str, Vec<Part>) = match self.rng.below(7) {
            5 | 6 => return Some(self.among_the_active(vote, body)),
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

    /// A reduction or a scan of the work-items that pass a test.
    fn among_the_active(&mut self, test: Part, body: Part) -> Node {
        let operation = self.rng.pick(&["add", "mul", "min", "max", "xor", "and", "logical_or"]);
        let call = match self.rng.pick(&["reduce", "scan_inclusive", "scan_exclusive", ""]) {
            "" => {
                format!("sub_group_clustered_reduce_{operation}(x, {})", self.rng.pick(&[2, 4, 8]))
            }
            kind => format!("sub_group_non_uniform_{kind}_{operation}(x)"),
        };
        let template = format!("if (#) {{\n#uint x = #;\nv0 += {call};\n}}");
        Node::fill(&template, [test, body, self.expr(UINT, 1)])
    }

    /// The sums are of small whole numbers and no extreme is a zero, so no order changes a result.
    pub fn float_atomic(&mut self) -> Option<Node> {
        self.launches.modern.then_some(())?;
        let (ty, cells) = self.rng.pick(&[("float", "tallies"), ("double", "long_tallies")]);
        let (operation, first) = self.rng.pick(&[("add", 0), ("sub", 0), ("min", 4), ("max", 8)]);
        let operand = if first == 0 { "(int)(# % 3) - 1" } else { "(# & 63) - 31.5f" };
        let uniform = self.rng.percent(50);
        let cell = self.index_below(4, uniform);
        let template = format!(
            "atomic_fetch_{operation}((global atomic_{ty} *)&{cells}[{first} + {cell}], ({ty})({operand}));"
        );
        Some(Node::fill(&template, [self.expr(UINT, 1)]))
    }

    /// The same on local memory, where the old values are used too.
    pub fn float_tally(&mut self) -> Option<Node> {
        let barrier =
            self.barrier().filter(|_| self.launches.modern && self.scope.in_kernel)?.text();
        let update = self.rng.pick(&[
            "atomic_fetch_add(&float_bins[# % 5], (float)(# & 7))",
            "atomic_fetch_max(&float_bins[# % 5], (# & 63) + 0.5f)",
            "atomic_fetch_add(&float_bins[1], atomic_fetch_add(&float_bins[0], 1.0f) + (# & # & 1))",
        ]);
        let template = format!(
            "for (int i = lid; i < 5; i += size) atomic_init(&float_bins[i], 0.0f);\n{barrier}\n\
             if (#) {update};\n{barrier}\nv0 += (uint)atomic_load(&float_bins[lid % 5]);\n{barrier}"
        );
        let holes = [self.condition(false, 1), self.expr(UINT, 1), self.expr(UINT, 1)];
        Some(Node::fill(&template, holes))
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
