//! Sub-groups that wait for another. They end because the device promises that sub-groups make
//! progress independently.

use heddle_kernels::host::Rng;

use crate::generator::Generator;
use crate::program::Declaration;
use crate::tree::Node;
use crate::types::UINT;

/// Each loops until `gate` is not 0, and leaves its value in `seen`, by another path.
const WAITS: [&str; 10] = [
    "while ((seen = atomic_load(&gate)) == 0);",
    "uint last[4] = {0, 0, 0, 0}, t = 0;\n\
     do last[t++ & 3] = atomic_load(&gate); while ((seen = last[t & 3]) == 0);",
    "uint last[2] = {0, 0}, *p = last + (id & 1);\n\
     do *p = atomic_load(&gate); while ((seen = last[0] | last[1]) == 0);",
    "uint t = echo[2 * lid] = echo[2 * lid + 1] = 0;\n\
     do echo[2 * lid + (t++ & 1)] = atomic_load(&gate); while ((seen = echo[2 * lid + (t & 1)]) == 0);",
    "*mine = 0;\nfor (; seen == 0; seen = atomic_load(&gate) ? *mine : 0) *mine = atomic_load(&gate);",
    "do peek(&gate, &seen); while (seen == 0);",
    "seen = await(&gate);",
    "while (atomic_compare_exchange_strong(&gate, &seen, 0));",
    "for (bool open = false; !open;) if (atomic_load(&gate) != 0) open = true;\n\
     seen = atomic_load(&gate);",
    "uint marks[2] = {0, 0};\nwhile (marks[1] == 0) marks[atomic_load(&gate) & 1] = 1;\n\
     seen = atomic_load(&gate);",
];

/// The functions that the waits call.
pub fn helpers(rng: &mut Rng) -> [Declaration; 2] {
    let attribute = rng.pick(&["", "__attribute__((noinline)) "]);
    let peek = "void peek(local atomic_uint *gate, uint *seen) {\n*seen = atomic_load(gate);\n}";
    let wait = "uint await(local atomic_uint *gate) {\nuint seen;\n\
                do peek(gate, &seen); while (seen == 0);\nreturn seen;\n}";
    [("peek", peek), ("await", wait)]
        .map(|(name, text)| (name.to_owned(), format!("{attribute}{text}")))
}

impl Generator {
    /// One sub-group hands a value to all others.
    pub fn wait(&mut self) -> Option<Node> {
        let barrier = self.barrier().filter(|_| self.scope.in_kernel)?.text();
        self.may_nest(10)?;
        let sender = self.rng.pick(&["get_num_sub_groups() - 1", "(u + 1) % get_num_sub_groups()"]);
        let template = format!(
            "if (lid == 0) atomic_store(&gate, 0);\n{barrier}\n\
             if (get_sub_group_id() != {sender}) {{\nuint seen = 0;\n{}\nv0 += seen;\n\
             }} else if (get_sub_group_local_id() == 0) {{\natomic_store(&gate, # | 1);\n}}\n{barrier}",
            self.rng.pick(&WAITS)
        );
        Some(Node::fill(&template, [self.expr(UINT, 1)]))
    }
}
