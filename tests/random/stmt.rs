//! Statements and control flow.

use crate::expr::FIELDS;
use crate::generator::{Generator, INPUT_LEN, Scope};
use crate::index::{Index, Width};
use crate::launch::Style;
use crate::program::words;
use crate::tree::{Node, Part, node};
use crate::types::{FLOAT, Ty, UINT};

/// Gives `None` where the statement cannot stand.
pub type Maker = fn(&mut Generator) -> Option<Node>;

/// Each kind of statement, with its weight.
pub const KINDS: [(usize, Maker); 41] = [
    (10, Generator::assign),
    (6, Generator::store),
    (7, Generator::branch),
    (5, Generator::counted_loop),
    (2, Generator::open_loop),
    (2, Generator::accumulate),
    (6, Generator::exit),
    (1, Generator::switch),
    (1, Generator::skip),
    (1, Generator::tangle),
    (2, Generator::call),
    (1, Generator::copy),
    (1, Generator::update_uniform),
    (2, Generator::atomic),
    (3, Generator::barrier),
    (3, Generator::exchange),
    (1, Generator::tree),
    (1, Generator::tally),
    (2, Generator::float_atomic),
    (1, Generator::float_tally),
    (2, Generator::neighbours),
    (2, Generator::fill),
    (1, Generator::punned),
    (1, Generator::stencil),
    (2, Generator::conditional_variable),
    (4, Generator::indirect),
    (1, Generator::signal),
    (8, Generator::sweep),
    (2, Generator::recurrence),
    (8, Generator::collective),
    (5, Generator::sub_group_flow),
    (2, Generator::sub_group_exchange),
    (6, Generator::extension),
    (1, Generator::narrow_arithmetic),
    (1, Generator::many_sums),
    (1, Generator::vector_rounds),
    (1, Generator::pair_loop),
    (1, Generator::computed_shuffle),
    (1, Generator::guarded_reads),
    (1, Generator::strided_loop),
    (1, Generator::retried_swap),
];

/// The most times that a work-item runs one statement.
const MAX_TRIPS: i64 = 150;
const MAX_DEPTH: u32 = 5;

impl Generator {
    pub fn statement(&mut self) -> Node {
        self.budget -= 1;
        loop {
            if let Some(statement) = self.rng.pick(&self.makers)(self) {
                return statement;
            }
        }
    }

    /// Statements in the scope that `enter` makes of the current one.
    pub fn block(&mut self, enter: impl FnOnce(&mut Scope)) -> Part {
        let outer = self.scope.clone();
        self.scope.depth += 1;
        enter(&mut self.scope);
        let count = if self.budget > 0 { self.rng.pick(&[1, 1, 2, 2, 3, 4]) } else { 1 };
        let statements: Vec<Node> = (0..count).map(|_| self.statement()).collect();
        self.scope = outer;
        statements.into()
    }

    pub fn may_nest(&self, trips: i64) -> Option<()> {
        (self.budget >= 0 && self.scope.depth < MAX_DEPTH && self.scope.trips * trips <= MAX_TRIPS)
            .then_some(())
    }

    /// Whether all work-items of the group will take the next construct together.
    pub fn choose_uniform(&mut self) -> bool {
        self.scope.uniform && self.rng.percent(45)
    }

    pub fn assign(&mut self) -> Option<Node> {
        let place = self.place(None);
        Some(self.write(place))
    }

    fn store(&mut self) -> Option<Node> {
        let place = self.output();
        Some(self.write(place))
    }

    fn write(&mut self, (place, mut ty): (Node, Ty)) -> Node {
        let mut place = place.text();
        if ty.len > 1 && self.rng.percent(35) {
            let (first, len) = (self.rng.below(ty.len), self.rng.pick(&[1, 1, 2]));
            place += &format!(".s{}", &format!("{first}{}", (first + 1) % ty.len)[..len]);
            ty.len = len;
        }
        let op = match ty.is_float() || ty == ty.wrapping() {
            true => self.rng.pick(&["=", "=", "+=", "+=", "-=", "*="]),
            false => self.rng.pick(&["=", "=", "^="]),
        };
        node![format!("{place} {op} "), self.value(ty), ";"]
    }

    fn copy(&mut self) -> Option<Node> {
        let (to, index) = (self.record(), self.index_below(INPUT_LEN, false));
        Some(match self.rng.below(5) {
            0 => node![format!("{to} = records[{index}];")],
            1 => node![format!("{to} = {};", self.record())],
            2 => node![
                format!("{to}.e[{}] = ", self.confine(index, 2)),
                self.value(FIELDS[3].1),
                ";"
            ],
            3 => node![format!("*({} ? &v0 : &v1) += ", self.guard(false)), self.value(UINT), ";"],
            _ => {
                let ty = Ty { scalar: "uint", len: self.packed_len };
                node![format!("vstore{}(", ty.len), self.value(ty), ", id, packed);"]
            }
        })
    }

    fn update_uniform(&mut self) -> Option<Node> {
        self.scope.uniform.then(|| node![format!("u = (u + {}) & 15;", self.index(true).int())])
    }

    fn branch(&mut self) -> Option<Node> {
        self.may_nest(1)?;
        let uniform = self.choose_uniform();
        let mut holes =
            vec![self.condition(uniform, 2), self.block(|scope| scope.uniform = uniform)];
        if self.rng.percent(60) {
            return Some(Node::fill("if (#) {\n#}", holes));
        }
        holes.push(self.block(|scope| scope.uniform = uniform));
        Some(Node::fill("if (#) {\n#} else {\n#}", holes))
    }

    fn switch(&mut self) -> Option<Node> {
        self.may_nest(1)?;
        let uniform = self.choose_uniform();
        let selector =
            if uniform { self.index(true).int().text.into() } else { self.expr(UINT, 1) };
        let mut node = node!["switch (", selector, " & 7) {\n"];
        let first = self.rng.below(8);
        for case in 0..self.rng.range(2..5) as usize {
            let is_default = case == 1 && first.is_multiple_of(2);
            let label = if is_default {
                "default".to_owned()
            } else {
                format!("case {}", (first + 3 * case) % 8)
            };
            let body = self.block(|scope| {
                scope.uniform = uniform;
                scope.exits.retain(|exit| exit.0 != "break;");
            });
            let end = if self.rng.percent(70) { "break;\n" } else { "" };
            node.0.extend([format!("{label}:;\n").into(), body, end.into()]);
        }
        node.0.push("}".into());
        Some(node)
    }

    /// Leaves a loop, a labelled block or the function, unless a barrier there would miss it.
    fn exit(&mut self) -> Option<Node> {
        let together = self.scope.uniform;
        let exits: Vec<_> =
            self.scope.exits.iter().filter(|exit| together || !exit.1).cloned().collect();
        let (exit, uniform) = exits.get(self.rng.below(exits.len()))?.clone();
        let condition = self.condition(uniform, 1);
        let before: Vec<Node> =
            self.rng.percent(50).then(|| self.assign()).flatten().into_iter().collect();
        Some(node!["if (", condition, ") {\n", before, format!("{exit}\n}}")])
    }

    fn skip(&mut self) -> Option<Node> {
        self.may_nest(1)?;
        let (label, uniform) = (self.fresh("done"), self.choose_uniform());
        let body = self.block(|scope| {
            scope.uniform = uniform;
            scope.exits.extend(std::iter::repeat_n((format!("goto {label};"), uniform), 2));
        });
        Some(node!["{\n", body, format!("{label}:;\n}}")])
    }

    /// A loop with two entries.
    fn tangle(&mut self) -> Option<Node> {
        self.may_nest(4)?;
        let [fuel, top, middle] = ["fuel", "top", "middle"].map(|prefix| self.fresh(prefix));
        let uniform = self.choose_uniform();
        let enter = |scope: &mut Scope| (scope.uniform, scope.trips) = (uniform, scope.trips * 4);
        let template = format!(
            "{{\nint {fuel} = 4;\nif (#) goto {middle};\n{top}:;\n#{middle}:;\n#\
             if (--{fuel} > 0 && #) goto {top};\nif (--{fuel} > 0 && #) goto {middle};\n}}"
        );
        let [enters, repeats, returns] = [(); 3].map(|()| self.condition(uniform, 1));
        Some(Node::fill(
            &template,
            [enters, self.block(enter), self.block(enter), repeats, returns],
        ))
    }

    fn loop_body(&mut self, uniform: bool, trips: i64, counter: Option<Index>) -> Part {
        self.block(|scope| {
            (scope.uniform, scope.trips) = (uniform, scope.trips * trips.max(1));
            scope.atoms.extend(counter);
            scope.exits.retain(|exit| !["break;", "continue;"].contains(&&*exit.0));
            scope
                .exits
                .extend(["break;", "break;", "continue;"].map(|exit| (exit.to_owned(), uniform)));
        })
    }

    /// The head of a `for` loop, its counter, and the most trips that it makes.
    fn loop_head(&mut self, uniform: bool) -> Option<(String, Index, i64)> {
        let uniform = uniform || self.rng.percent(45);
        let most =
            if self.launches.style == Style::Solo { 70 } else { self.rng.pick(&[4, 4, 8, 12, 20]) };
        let from = if self.rng.percent(55) { 0.into() } else { self.index(uniform).int() };
        let count = match self.rng.below(3) {
            0 => self.rng.range(1..most).into(),
            _ => self.index_below(most, uniform).int(),
        };
        let (name, step) = (self.fresh("i"), self.rng.pick(&[1, 1, 1, 1, 2, 3]));
        let (trips, to) =
            (count.high + 1, if from.text == "0" { count } else { from.clone().with("+", count) });
        self.may_nest(trips)?;
        let widths = [Width::Int, Width::Int, Width::Long, Width::Uint, Width::Size];
        let width = self.rng.pick(if from.low < 0 { &widths[..3] } else { &widths });
        let ty = width.name();
        let mut counter =
            Index { text: name.clone(), width, low: from.low, high: to.high, uniform };
        let head = match self.rng.below(10) {
            0 => format!("{ty} {name} = {to}; {name} > {from}; {name}--"),
            1 => format!("{ty} {name} = {from}; {name} <= {to}; {name} += {step}"),
            // The body may change `u`.
            2 if !words(&to.text).contains("u") => {
                format!("{ty} {name} = {from}; {name} != {to}; {name}++")
            }
            3 => {
                let size = self.positive();
                (counter.low, counter.high) = (1, size.high);
                self.may_nest(10)?;
                let halving = format!("{ty} {name} = {size}; {name} > 0; {name} >>= 1");
                let doubling = format!("{ty} {name} = 1; {name} < {size}; {name} *= 2");
                return Some((self.rng.pick(&[halving, doubling]), counter, 10));
            }
            4 if !uniform && self.launches.style == Style::Groups => {
                (counter.low, counter.high) = (0, 40);
                self.may_nest(40)?;
                return Some((
                    format!("{ty} {name} = lid; {name} < min(n, 40); {name} += size"),
                    counter,
                    40,
                ));
            }
            _ => format!("{ty} {name} = {from}; {name} < {to}; {name} += {step}"),
        };
        Some((head, counter, trips))
    }

    fn counted_loop(&mut self) -> Option<Node> {
        let uniform = self.choose_uniform();
        let (head, counter, trips) = self.loop_head(uniform)?;
        let pragma = if self.rng.percent(8) {
            self.rng.pick(&["#pragma unroll\n", "#pragma unroll 2\n"])
        } else {
            ""
        };
        Some(node![
            format!("{pragma}for ({head}) {{\n"),
            self.loop_body(uniform, trips, Some(counter)),
            "}"
        ])
    }

    /// A loop that data ends, or one that walks a pointer.
    fn open_loop(&mut self) -> Option<Node> {
        self.may_nest(6)?;
        let (fuel, uniform) = (self.fresh("fuel"), self.choose_uniform());
        let (condition, body) = (self.condition(uniform, 1), self.loop_body(uniform, 6, None));
        Some(match self.rng.below(3) {
            0 => Node::fill(
                &format!("for (int {fuel} = 0; # && {fuel} < 6; {fuel}++) {{\n#}}"),
                [condition, body],
            ),
            1 => Node::fill(
                &format!("{{\nint {fuel} = 6;\ndo {{\n#}} while (--{fuel} && #);\n}}"),
                [body, condition],
            ),
            _ => {
                let (start, step) = (self.index_below(INPUT_LEN - 60, false), self.rng.range(1..9));
                let (p, end) = (self.fresh("p"), self.index_below(6, uniform).with("*", step));
                let head = format!(
                    "global const uint *{p} = in + {start}; {p} < in + {start} + {end}; {p} += {step}"
                );
                node![format!("for ({head}) {{\nv0 += *{p};\n"), body, "}"]
            }
        })
    }

    /// A tight loop that sums into one place, as matrix products do.
    fn accumulate(&mut self) -> Option<Node> {
        let (head, counter, _) = self.loop_head(false)?;
        let array = self.outputs[self.rng.below(2)].clone();
        let ty = array.ty;
        let cell = self.cell(&array);
        let cell = if self.rng.percent(70) {
            cell
        } else {
            (if ty == FLOAT { "f0" } else { "v0" }).to_owned()
        };
        self.scope.atoms.push(counter.clone());
        let [a, b] = [(); 2].map(|()| {
            let (scale, uniform) = (self.positive(), self.rng.percent(40));
            let (row, column) = (self.atom(uniform), counter.clone());
            let (row, column) = if self.rng.percent(50) { (row, column) } else { (column, row) };
            self.confine(row.with("*", scale.with("min", 24)).with("+", column), INPUT_LEN)
        });
        let name = if ty == FLOAT { "reals" } else { "in" };
        let factor = match self.rng.below(3) {
            0 => ty.convert(UINT, &format!("src[{}]", self.own(&self.outputs[0].clone()))).into(),
            1 => self.expr(ty, 1),
            _ => format!("{name}[{b}]").into(),
        };
        self.scope.atoms.pop();
        Some(node![format!("for ({head}) {cell} += {name}[{a}] * "), factor, ";"])
    }

    fn call(&mut self) -> Option<Node> {
        let helper = self.helpers.get(self.rng.below(self.helpers.len()))?.clone();
        let may_synchronize = self.scope.uniform && self.scope.views.is_empty();
        self.may_nest(helper.trips).filter(|()| may_synchronize || !helper.uniform)?;
        let (result, ty) = self.rng.pick(&self.scope.variables);
        let call = ty.convert(UINT, &format!("{}(ARGS, #, #, &v1)", helper.name));
        Some(Node::fill(
            &format!("{result} = {call};"),
            [self.expr(UINT, 1), self.expr(helper.takes, 1)],
        ))
    }
}
