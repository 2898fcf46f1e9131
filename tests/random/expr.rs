//! Expressions without side effects, and the places that they read and statements write.

use crate::fast_math;
use crate::generator::{Array, Generator, INPUT_LEN};
use crate::index::Index;
use crate::launch::Style;
use crate::theme::Theme;
use crate::tree::{Node, Part, node};
use crate::types::{FLOAT, Ty, UINT};

pub const FIELDS: [(&str, Ty); 5] = [
    ("a", UINT),
    ("b", Ty::of("short")),
    ("c", Ty::of("uchar")),
    ("e[0]", Ty::of("int")),
    ("e[1]", Ty::of("int")),
];

const EDGES: [&str; 8] = [
    "0x7fffffffu",
    "0x80000000u",
    "0xffffffffu",
    "0xfffffff9u",
    "0x8000u",
    "0x9e3779b9u",
    "0x7ffffffffffffffful",
    "0x100000001ul",
];

impl Generator {
    /// An expression of type `ty` that can stand as an operand.
    pub fn expr(&mut self, ty: Ty, depth: u32) -> Part {
        let node = if depth == 0 || self.rng.percent(25) {
            self.leaf(ty, depth)
        } else if self.rng.percent(12) {
            let holes = [
                self.condition(false, depth - 1),
                self.expr(ty, depth - 1),
                self.expr(ty, depth - 1),
            ];
            Node::fill(&narrowed(ty, "(# ? # : #)"), holes)
        } else if self.rng.percent(15) {
            self.reshape(ty, depth - 1)
        } else {
            let template =
                if ty.is_float() { self.float_operation(ty) } else { self.int_operation(ty) };
            let holes: Vec<Part> =
                template.matches('#').map(|_| self.expr(ty, depth - 1)).collect();
            Node::fill(&template, holes)
        };
        Part::Expr(node, ty.literal(1))
    }

    pub fn value(&mut self, ty: Ty) -> Part {
        let depth = self.rng.pick(&[0, 1, 1, 1, 2, 2, 3]);
        self.expr(ty, if ty.len > 1 { depth.min(2) } else { depth })
    }

    /// Makes a value of one of another type or length.
    fn reshape(&mut self, ty: Ty, depth: u32) -> Node {
        if ty.len > 1 && self.rng.percent(50) {
            let holes: Vec<Part> = (0..ty.len).map(|_| self.expr(ty.component(), 0)).collect();
            return Node::fill(&format!("(({ty})({}))", vec!["#"; ty.len].join(", ")), holes);
        }
        if ty.len > 1 && self.rng.percent(50) {
            let picks: String = (0..ty.len).map(|_| self.rng.below(ty.len).to_string()).collect();
            return node!["(", self.expr(ty, depth), format!(").s{picks}")];
        }
        let from = Ty { len: ty.len, ..Ty::random_scalar(&mut self.rng) };
        Node::fill(&ty.convert(from, "#"), [self.expr(from, depth)])
    }

    fn float_operation(&mut self, ty: Ty) -> String {
        const BASIC: [&str; 4] = ["(# + #)", "(# + #)", "(# - #)", "(# * #)"];
        // Adding zero hides which of two zeros the specification lets `fmin` pick.
        const EXACT: [&str; 11] = [
            "(# / #)",
            "(- #)",
            "fabs(#)",
            "sqrt(#)",
            "floor(#)",
            "ceil(#)",
            "rint(#)",
            "trunc(#)",
            "fma(#, #, #)",
            "(fmin(#, #) + 0)",
            "(fmax(#, #) + 0)",
        ];
        const INEXACT: [&str; 5] = ["exp(#)", "log(#)", "sin(#)", "mad(#, #, #)", "rsqrt(#)"];
        let choices: &[&str] = match self.rng.below(20) {
            0 if !self.portable && ty.len == 1 => &INEXACT,
            12.. if self.has(Theme::FastMath) && ty.scalar == "float" => &fast_math::OPERATIONS,
            0..8 => &EXACT,
            _ => &BASIC,
        };
        self.rng.pick(choices).to_owned()
    }

    fn int_operation(&mut self, ty: Ty) -> String {
        let wide = ty.wrapping();
        let operand = wide.convert(ty, "#");
        let wrapping = |template: String| ty.convert(wide, &template);
        let (divide, count) = (self.rng.pick(&["/", "%"]), self.rng.range(0..ty.bits().into()));
        let template = match self.rng.below(20) {
            0..8 => {
                return wrapping(format!(
                    "({operand} {} {operand})",
                    self.rng.pick(&["+", "+", "-", "*"])
                ));
            }
            8 => {
                return wrapping(format!(
                    "({operand} << {})",
                    self.rng.pick(&[&*operand, &count.to_string()])
                ));
            }
            9..12 => format!("(# {} #)", self.rng.pick(&["^", "^", "&", "|"])),
            12 => format!("(# >> {})", self.rng.pick(&["#", &count.to_string()])),
            13 => format!(
                "(# {divide} {})",
                ty.literal(self.rng.pick(&[2, 3, 7, 10, 16, 100, -2, -7]))
            ),
            14 => {
                let divisor = self.positive().with("min", 127).int();
                format!("(# {divide} {})", ty.convert(Ty::of("int"), &divisor.text))
            }
            15 if ty.len == 1 => {
                let divisor = self.index(false);
                format!("({divisor} > 0 ? ({ty})(# {divide} {divisor}) : #)")
            }
            15..17 => format!("(# {divide} ((# & {}) | {}))", ty.literal(127), ty.literal(1)),
            _ => {
                let calls = [
                    "min(#, #)",
                    "max(#, #)",
                    "rotate(#, #)",
                    "clz(#)",
                    "popcount(#)",
                    "mul_hi(#, #)",
                    "add_sat(#, #)",
                    "sub_sat(#, #)",
                    "hadd(#, #)",
                    "bitselect(#, #, #)",
                    "(~#)",
                ];
                self.rng.pick(&calls).to_owned()
            }
        };
        narrowed(ty, &template)
    }

    pub fn condition(&mut self, uniform: bool, depth: u32) -> Part {
        let node = match self.rng.below(10) {
            0..2 if depth > 0 => {
                let template =
                    self.rng.pick(&["(# && #)", "(# && #)", "(# || #)", "!(# && #)", "(# != #)"]);
                Node::fill(
                    template,
                    [self.condition(uniform, depth - 1), self.condition(uniform, depth - 1)],
                )
            }
            2 if !uniform && self.rng.percent(50) => node!["flag"],
            2 if uniform => node![format!("(in[{}] & 1)", self.index_below(INPUT_LEN, true))],
            2..4 if !uniform => Node::fill("((# & 3) != 0)", [self.expr(UINT, depth)]),
            4..6 if !uniform => {
                let ty = self.rng.pick(&self.scope.variables).1.component();
                let template =
                    format!("(# {} #)", self.rng.pick(&["<", "<=", ">", ">=", "==", "!="]));
                Node::fill(&template, [self.expr(ty, depth), self.expr(ty, 0)])
            }
            _ => {
                let uniform = uniform || self.rng.percent(20);
                node![format!("({})", self.guard(uniform))]
            }
        };
        Part::Expr(node, "true".to_owned())
    }

    fn leaf(&mut self, ty: Ty, depth: u32) -> Node {
        let (node, from) = match self.rng.below(20) {
            0..2 => return node![ty.literal(self.rng.range(-4..20))],
            2 if ty.is_float() => (node![format!("({:?}f)", 8.0 * self.rng.unit() - 4.0)], FLOAT),
            2 => (node![self.rng.pick(&EDGES)], Ty::of("an edge")),
            3..7 => {
                let uniform = self.rng.percent(35);
                let index = self.index(uniform);
                (node![index.text], Ty::of(index.width.name()))
            }
            7..9 if !self.scope.views.is_empty() => self.view(),
            7..13 => self.input(ty, depth),
            _ => self.place(Some(ty)),
        };
        let (node, from) = if from.len == 1 || from.len == ty.len {
            (node, from)
        } else {
            (
                node![Part::Text(format!("({}).s{}", node.text(), self.rng.below(from.len)))],
                from.component(),
            )
        };
        let template = ty.convert(from, "#");
        let (before, after) = template.split_once('#').expect("it has its operand");
        Node([&[before.into()], &node.0[..], &[after.into()]].concat())
    }

    /// Reads memory that nothing writes, or that only this work-item does.
    fn input(&mut self, wanted: Ty, depth: u32) -> (Node, Ty) {
        let fitting: Vec<_> =
            self.inputs.iter().filter(|input| input.1 == wanted).cloned().collect();
        let use_fitting = !fitting.is_empty() && self.rng.percent(70);
        let (name, ty) = self.rng.pick(if use_fitting { &fitting } else { &self.inputs });
        let uniform = self.rng.percent(20);
        let (index, any) = (self.index_below(INPUT_LEN - 4, uniform), self.index(false));
        let (len, zero) = (self.positive().with("min", INPUT_LEN).int(), ty.literal(0));
        let text = match self.rng.below(24) {
            0..2 => {
                let template = format!("{name}[# % {}]", self.rng.pick(&["61u", "256u", "n"]));
                return (Node::fill(&template, [self.expr(UINT, depth.saturating_sub(1))]), ty);
            }
            2 => narrowed(ty, &format!("({any} >= 0 && {any} < {len} ? {name}[{any}] : {zero})")),
            3 => {
                let wrapped = format!("(uint){any} - {}u", self.rng.range(1..9));
                narrowed(ty, &format!("({wrapped} < {len} ? {name}[{wrapped}] : {zero})"))
            }
            4 => format!("{name}[clamp((int){any}, 0, {len} - 1)]"),
            5 => format!("({name} + {})[-(int){index}]", INPUT_LEN - 1),
            6 => return (node![format!("({} ? in : in + 3)[{index}]", self.guard(false))], UINT),
            7 => return (node![format!("table[{}]", self.confine(any, 16))], UINT),
            8..10 => return (node![format!("src[{}]", self.own(&self.outputs[0].clone()))], UINT),
            10 => {
                let (field, ty) = self.rng.pick(&FIELDS);
                return (node![format!("records[{index}].{field}")], ty);
            }
            11 if ty.len == 1 => {
                let len = self.rng.pick(&[2, 3, 4]);
                let index = self.confine(index, INPUT_LEN / 4);
                return (node![format!("vload{len}({index}, {name})")], Ty { len, ..ty });
            }
            // `items` may be in constant memory.
            _ if name == "items" => format!("{name}[{index}]"),
            _ => self.element("global const", ty, name, &index.text),
        };
        (node![text], ty)
    }

    /// Reads what the group's work-items wrote before the last barrier.
    pub fn view(&mut self) -> (Node, Ty) {
        let (name, ty) = self.rng.pick(&self.scope.views);
        let (index, step) = (self.index(false), self.rng.range(1..4));
        let text = match self.rng.below(8) {
            0 => format!("{name}[size - 1 - lid]"),
            1 => format!("{name}[0]"),
            2 => format!("{name}[(lid + {step}) % size]"),
            3 => format!("{name}[lid >= {step} ? lid - {step} : lid]"),
            4 => format!("{name}[min((int)lid + {step}, (int)size - 1)]"),
            5 => narrowed(
                ty,
                &format!("(lid + {step} < size ? {name}[lid + {step}] : {})", ty.literal(0)),
            ),
            6 if self.launches.dims > 1 => format!("{name}[lx * sy + ly]"),
            _ => format!("{name}[{} % size]", self.confine(index, 1000)),
        };
        (node![text], ty)
    }

    /// The index of a cell that no other work-item touches.
    pub fn own(&mut self, array: &Array) -> String {
        if self.launches.style == Style::Solo {
            return array.layout.replace('#', &self.index_below(array.slots, false).text);
        }
        let uniform = self.rng.percent(60);
        let slot = match self.rng.percent(65) {
            true => Index::from(self.rng.range(0..array.slots)),
            false => self.index_below(array.slots, uniform),
        };
        array.layout.replace('#', &slot.text)
    }

    /// Something to read or write, with a leaning to the `wanted` type.
    pub fn place(&mut self, wanted: Option<Ty>) -> (Node, Ty) {
        let fitting: Vec<_> =
            self.scope.variables.iter().filter(|it| Some(it.1) == wanted).cloned().collect();
        let (text, ty) = match self.rng.below(16) {
            0..10 if !fitting.is_empty() => self.rng.pick(&fitting),
            10 | 11 => {
                let index = self.index_below(6, false);
                (self.element("private", self.array_type, "array", &index.text), self.array_type)
            }
            12 => {
                let (field, ty) = self.rng.pick(&FIELDS);
                (format!("{}.{field}", self.record()), ty)
            }
            13 | 14 => return self.output(),
            _ => self.rng.pick(&self.scope.variables),
        };
        (node![text], ty)
    }

    pub fn output(&mut self) -> (Node, Ty) {
        let array = self.rng.pick(&self.outputs);
        (node![self.cell(&array)], array.ty)
    }

    /// A struct to read or write.
    pub fn record(&mut self) -> String {
        match self.rng.below(4) {
            0 => "s".to_owned(),
            1 => "given".to_owned(),
            2 => format!("pair[{}]", self.index_below(2, false)),
            _ => "ledger[id]".to_owned(),
        }
    }
}

/// Undoes the promotion of a narrow scalar.
fn narrowed(ty: Ty, text: &str) -> String {
    if ty.len == 1 && ty.bits() < 32 { format!("({ty}){text}") } else { text.to_owned() }
}
