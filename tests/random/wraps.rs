//! Loops of every form, whose counters start and end near zero or near the limit of a type.

use crate::counting::Event::{Body, Step, Test, TestAndStep};
use crate::counting::{Behaviour, Counting, End, Event, Integer};
use crate::generator::{Generator, INPUT_LEN};
use crate::index::{Index, LIMIT, Width};
use crate::tree::{Node, Part, node};

const MAX_TRIPS: i64 = 12;
/// How many loops are drawn, until one is found that ends in time.
const ATTEMPTS: usize = 20;

#[derive(Clone, Copy)]
struct Form {
    /// `STEP` steps the counter. `TEST` tests it as it is, `PRE` after a step and `POST` before
    /// one. `GUARD` is some other test of it. Each `#` is a part of the body.
    template: &'static str,
    /// For each way into the loop, what happens on a trip.
    entries: &'static [&'static [Event]],
    /// The statements that it gives a meaning, but for a `continue` that would miss the step.
    exits: &'static [&'static str],
}

const TOP: &[Event] = &[Test, Body, Step];
const BOTTOM: &[Event] = &[Body, Step, Test];
const BOTH: &[&str] = &["break;", "continue;"];
const BREAK: &[&str] = &["break;"];

const FORMS: [Form; 14] = {
    const fn form(
        template: &'static str,
        entries: &'static [&'static [Event]],
        exits: &'static [&'static str],
    ) -> Form {
        Form { template, entries, exits }
    }
    [
        form("for (; TEST; STEP) {\n#}", &[TOP], BOTH),
        form("while (TEST) {\n#STEP;\n}", &[TOP], BREAK),
        form("while (TEST) {\nSTEP;\n#}", &[&[Test, Step, Body]], BOTH),
        form("while (PRE) {\n#}", &[&[Step, Test, Body]], BOTH),
        form("while (POST) {\n#}", &[&[TestAndStep, Body]], BOTH),
        form("do {\n#} while (PRE);", &[BOTTOM], BOTH),
        form("do {\n#} while (POST);", &[&[Body, TestAndStep]], BOTH),
        form("do {\n#STEP;\n} while (TEST);", &[BOTTOM], BREAK),
        form("if (GUARD) do {\n#} while (PRE);", &[BOTTOM], BOTH),
        form("for (;; STEP) {\n#if (!(TEST)) break;\n#}", &[&[Body, Test, Step]], BREAK),
        form("for (;;) {\n#if (!(PRE)) break;\n#}", &[&[Body, Step, Test, Body]], BREAK),
        form("LABEL:;\n#if (PRE) goto LABEL;", &[BOTTOM], &[]),
        form("goto LABEL;\nfor (; TEST; STEP) {\n#LABEL:;\n#}", &[BOTTOM], BOTH),
        form("if (GUARD) goto LABEL;\nfor (; TEST; STEP) {\n#LABEL:;\n#}", &[TOP, BOTTOM], BOTH),
    ]
};

const TYPES: [&str; 12] = [
    "char", "uchar", "short", "ushort", "int", "int", "int", "uint", "uint", "long", "ulong",
    "size_t",
];

/// The comparisons, each with the one that holds when its operands are swapped.
const COMPARISONS: [(&str, &str); 5] =
    [("<", ">"), ("<=", ">="), (">", "<"), (">=", "<="), ("!=", "!=")];

/// A loop that is known to end.
struct Loop {
    form: Form,
    counting: Counting,
    behaviour: Behaviour,
    /// What its ends are computed from.
    variables: [Index; 2],
    /// The value that they lie near.
    edge: i128,
}

impl Generator {
    pub fn wrapping_loop(&mut self) -> Option<Node> {
        self.may_nest(4)?;
        let (form, uniform) = (self.rng.pick(&FORMS), self.choose_uniform());
        let drawn = (0..ATTEMPTS).find_map(|_| self.draw_loop(form, uniform))?;
        let trips = drawn.behaviour.most_trips.max(1);
        self.may_nest(trips)?;
        let name = self.fresh("i");
        let (ty, counter) = (drawn.counting.start.ty, counter_index(&name, &drawn));
        let template = self.loop_template(&name, &drawn);

        let mut bodies = Vec::new();
        for _ in template.matches('#') {
            let mut statements = vec![self.use_counter(&name, ty, drawn.edge)];
            // A small body lets more passes take the loop.
            if self.rng.percent(50) {
                let block = self.block(|scope| {
                    (scope.uniform, scope.trips) = (uniform, scope.trips * trips);
                    scope.atoms.push(counter.clone());
                    if !form.exits.is_empty() {
                        scope.exits.retain(|exit| !BOTH.contains(&&*exit.0));
                    }
                    scope.exits.extend(form.exits.iter().map(|&exit| (exit.to_owned(), uniform)));
                });
                statements.push(node!["{\n", block, "}"]);
            }
            bodies.push(Part::from(statements));
        }
        let after = self.rng.percent(40).then(|| self.use_counter(&name, ty, drawn.edge));
        bodies.push(Vec::from_iter(after).into());
        Some(Node::fill(&format!("{{\n{template}\n#}}"), bodies))
    }

    fn draw_loop(&mut self, form: Form, uniform: bool) -> Option<Loop> {
        let ty = Integer::named(self.rng.pick(&TYPES));
        let bound_type =
            if self.rng.percent(12) { Integer::named(self.rng.pick(&TYPES)) } else { ty };
        // Zero is also the unsigned limit, seen from above.
        let (signed_limit, unsigned_limit) = (1_i128 << (ty.bits - 1), 1_i128 << ty.bits);
        let own_limit = if ty.signed { signed_limit } else { 0 };
        let edge = match self.rng.below(10) {
            0 if ty.bits == 64 => self.rng.pick(&[1 << 31, 1 << 32, -(1 << 31)]),
            0 | 1 => self.rng.pick(&[signed_limit, unsigned_limit]),
            2 | 3 => 0,
            _ => own_limit,
        };
        let direction = self.rng.pick(&[1, 1, -1]);
        let step = direction * self.rng.pick(&[1, 1, 1, 1, 1, 1, 2, 3, 4]);
        let comparison = match direction {
            _ if self.rng.percent(8) => self.rng.pick(&COMPARISONS).0,
            1 => self.rng.pick(&["<", "<", "<=", "<=", "!="]),
            _ => self.rng.pick(&[">", ">", ">=", ">=", "!="]),
        };

        // The ends either move together, as those of a window do, or each by a little.
        let together = self.rng.percent(60);
        let [x_is_uniform, y_is_uniform] =
            [25, 60].map(|chance| uniform || self.rng.percent(chance));
        let x = if together && self.rng.percent(60) {
            let id = self.atom(x_is_uniform);
            self.confine(id, 2000)
        } else {
            self.index_below(4, x_is_uniform)
        };
        let y = self.index_below(4, y_is_uniform);
        let x_sign =
            if together { self.rng.pick(&[1, 1, 1, -1]) } else { self.rng.pick(&[0, 1, -1]) };
        let y_sign = if self.rng.percent(40) { direction } else { 0 };
        let before = i128::from(self.rng.pick(&[-1, 0, 1, 1, 1, 2, 2, 3, 6]));
        let after = i128::from(self.rng.range(-2..5));
        let counting = Counting {
            start: End { ty, signs: [x_sign, 0], constant: edge - direction * before },
            bound: End {
                ty: bound_type,
                signs: [if together { x_sign } else { 0 }, y_sign],
                constant: edge + direction * after,
            },
            comparison,
            step,
            variables: [x.low..=x.high, y.low..=y.high],
        };

        let mut behaviour = Behaviour::default();
        for events in form.entries {
            counting.run(events, MAX_TRIPS, &mut behaviour)?;
        }
        // A loop that is left at once always ends in time, so such loops would be far too common.
        if behaviour.most_trips < 2 && self.rng.percent(80) {
            return None;
        }
        // Only `++` and `--` give the old value, and they must not overflow.
        if form.template.contains("POST") && (step.abs() != 1 || behaviour.overflows) {
            return None;
        }
        Some(Loop { form, counting, behaviour, variables: [x, y], edge })
    }

    /// The loop's declarations and its form, with a `#` for each part of the body.
    fn loop_template(&mut self, name: &str, drawn: &Loop) -> String {
        let Loop { counting, variables: [x, y], .. } = drawn;
        let (ty, names) = (counting.start.ty, [self.fresh("x"), self.fresh("y")]);
        let [start, bound] = [counting.start, counting.bound]
            .map(|end| end.text([&names[0], &names[1]], ty.promoted(), (x.high + y.high).into()));
        let (sign, size) = (if counting.step > 0 { '+' } else { '-' }, counting.step.abs());
        let step = if drawn.behaviour.overflows {
            format!("({name} = ({ty})(({}){name} {sign} {size}))", ty.unsigned())
        } else if size == 1 {
            format!("{sign}{sign}{name}")
        } else {
            format!("({name} {sign}= {size})")
        };
        let is_swapped = self.rng.percent(20);
        let compare = |counter: &str, comparison: &str| match is_swapped {
            true => {
                let pair = COMPARISONS.iter().find(|pair| pair.0 == comparison);
                format!("{bound} {} {counter}", pair.expect("it is a comparison").1)
            }
            false => format!("{counter} {comparison} {bound}"),
        };
        let form = drawn
            .form
            .template
            .replace("STEP", &step)
            .replace("TEST", &compare(name, counting.comparison))
            .replace("PRE", &compare(&step, counting.comparison))
            .replace("POST", &compare(&format!("{name}{sign}{sign}"), counting.comparison))
            .replace("GUARD", &compare(name, self.rng.pick(&COMPARISONS).0))
            .replace("LABEL", &self.fresh("entry"));
        // The body may change what the variables are made of, so they are copied first.
        let [x_name, y_name] = &names;
        format!("{} {x_name} = {x}, {y_name} = {y};\n{ty} {name} = {start};\n{form}", ty.promoted())
    }

    /// A statement whose result shows the counter, on either side of a wrap.
    fn use_counter(&mut self, name: &str, ty: Integer, edge: i128) -> Node {
        node![match self.rng.below(6) {
            0 if ty.signed => format!("v0 += {name} >= 0 && {name} < n ? in[{name}] : 5;"),
            0 => format!("v0 += {name} < n ? in[{name}] : 5;"),
            1 => format!("v1 += (uint)((long){name} >> 31) + 1;"),
            2 if ty.bits <= 32 => {
                let place = format!("(long){name} - ({}l)", ty.wrap(edge - 9));
                format!("v0 += (ulong)({place}) < {INPUT_LEN} ? in[{place}] : 7;")
            }
            _ => format!("v0 = v0 * 3 + (uint){name} + 1;"),
        }]
    }
}

/// The counter as an index with small bounds: itself, its distance from the edge, or its low bits.
fn counter_index(name: &str, drawn: &Loop) -> Index {
    let uniform = drawn.variables.iter().all(|variable| variable.uniform);
    let bounded = |text: String, value: &dyn Fn(i128) -> i128| {
        let values = || drawn.behaviour.seen.iter().map(|&counter| value(counter));
        let (low, high) = (values().min().unwrap_or(0), values().max().unwrap_or(0));
        let is_small = low.abs().max(high.abs()) < LIMIT.into();
        is_small.then_some(Index {
            text,
            width: Width::Int,
            low: low as i64,
            high: high as i64,
            uniform,
        })
    };
    let distance = format!("(int)((uint){name} - {:#x}u)", drawn.edge as u32);
    bounded(format!("(int){name}"), &|counter| counter)
        .or_else(|| bounded(distance, &|counter| ((counter - drawn.edge) as i32).into()))
        .or_else(|| bounded(format!("(int)({name} & 63)"), &|counter| counter & 63))
        .expect("six bits are small")
}
