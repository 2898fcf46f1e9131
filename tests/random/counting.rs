//! How a loop counts, in C's arithmetic. A loop near a wrap may never end, or overflow, so each one
//! is first run here for every value that its ends can have.

use std::fmt;
use std::ops::RangeInclusive;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Integer {
    pub name: &'static str,
    pub bits: u32,
    pub signed: bool,
}

impl fmt::Display for Integer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Integer {
    pub fn named(name: &'static str) -> Self {
        let bits = match name.trim_start_matches('u') {
            "char" => 8,
            "short" => 16,
            "int" => 32,
            _ => 64,
        };
        Self { name, bits, signed: !name.starts_with('u') && name != "size_t" }
    }

    /// What a value becomes when it is converted to this type.
    pub fn wrap(self, value: i128) -> i128 {
        let unused = 128 - self.bits;
        if self.signed { value << unused >> unused } else { value & ((1 << self.bits) - 1) }
    }

    /// The type that its arithmetic is done in.
    pub fn promoted(self) -> Self {
        if self.bits < 32 { Self::named("int") } else { self }
    }

    pub fn unsigned(self) -> Self {
        Self::named(if self.bits == 64 { "ulong" } else { "uint" })
    }

    /// The type in which the two are compared.
    fn common(self, other: Self) -> Self {
        let (a, b) = (self.promoted(), other.promoted());
        if a.bits > b.bits || a.bits == b.bits && !a.signed { a } else { b }
    }

    /// For a promoted type, and a value that it holds and that is not negative.
    fn literal(self, value: i128) -> String {
        let suffix = match (self.signed, self.bits) {
            (true, 32) => "",
            (false, 32) => "u",
            (true, _) => "l",
            (false, _) => "ul",
        };
        if value < 1000 { format!("{value}{suffix}") } else { format!("{value:#x}{suffix}") }
    }
}

/// A start or a bound: a constant, and each of two variables added, subtracted or left out.
#[derive(Clone, Copy)]
pub struct End {
    pub ty: Integer,
    pub signs: [i128; 2],
    pub constant: i128,
}

impl End {
    fn value(&self, [x, y]: [i128; 2]) -> i128 {
        self.ty.wrap(self.signs[0] * x + self.signs[1] * y + self.constant)
    }

    /// The variables are of type `declared`, and their sum is at most `most`.
    pub fn text(&self, names: [&str; 2], declared: Integer, most: i128) -> String {
        let mut arithmetic = self.ty.promoted();
        let constant = Integer { signed: true, ..arithmetic }.wrap(self.constant);
        let most = if self.signs == [0, 0] { 0 } else { most };
        if arithmetic.signed && constant.abs() + most >= 1 << (arithmetic.bits - 1) {
            // A signed sum might overflow, and an unsigned one has the same bits.
            arithmetic = arithmetic.unsigned();
        }
        let mut terms = Vec::new();
        for (name, sign) in names.into_iter().zip(self.signs) {
            let cast = if arithmetic == declared { "" } else { &format!("({arithmetic})") };
            terms.push((sign, format!("{cast}{name}")));
        }
        terms.push((constant.signum(), arithmetic.literal(constant.abs())));
        let mut sum = String::new();
        for (sign, term) in terms {
            match sign {
                0 => {}
                1 if sum.is_empty() => sum = term,
                _ if sum.is_empty() => sum = format!("-{term}"),
                _ => sum += &format!(" {} {term}", if sign > 0 { "+" } else { "-" }),
            }
        }
        if sum.is_empty() {
            sum = arithmetic.literal(0);
        }
        if arithmetic == self.ty { sum } else { format!("({})({sum})", self.ty) }
    }
}

/// One thing that happens on each trip.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    Body,
    Test,
    Step,
    /// As `i++ < bound`, which steps even when it leaves.
    TestAndStep,
}

/// The counter has the type of the start.
pub struct Counting {
    pub start: End,
    pub bound: End,
    pub comparison: &'static str,
    pub step: i128,
    /// The values of the two variables.
    pub variables: [RangeInclusive<i64>; 2],
}

/// What a loop does, over all values of the variables.
#[derive(Default)]
pub struct Behaviour {
    pub most_trips: i64,
    /// Whether a step overflows a signed type, unless it is written so as to wrap.
    pub overflows: bool,
    /// The counter's values in the body.
    pub seen: Vec<i128>,
}

impl Counting {
    /// Adds the runs that go through `events` again and again. Gives `None` if one has too many trips.
    pub fn run(&self, events: &[Event], limit: i64, behaviour: &mut Behaviour) -> Option<()> {
        for x in self.variables[0].clone() {
            for y in self.variables[1].clone() {
                self.run_once([x.into(), y.into()], events, limit, behaviour)?;
            }
        }
        Some(())
    }

    fn run_once(
        &self,
        variables: [i128; 2],
        events: &[Event],
        limit: i64,
        behaviour: &mut Behaviour,
    ) -> Option<()> {
        let ty = self.start.ty;
        let (mut counter, bound) = (self.start.value(variables), self.bound.value(variables));
        for trip in 1..=limit {
            for &event in events {
                if event == Event::Body {
                    behaviour.most_trips = behaviour.most_trips.max(trip);
                    behaviour.seen.push(counter);
                }
                let is_test = matches!(event, Event::Test | Event::TestAndStep);
                let leaves = is_test && !self.holds(counter, bound);
                if matches!(event, Event::Step | Event::TestAndStep) {
                    let next = counter + self.step;
                    counter = ty.wrap(next);
                    behaviour.overflows |= counter != next && ty.signed && ty.bits >= 32;
                }
                if leaves {
                    return Some(());
                }
            }
        }
        None
    }

    fn holds(&self, counter: i128, bound: i128) -> bool {
        let common = self.start.ty.common(self.bound.ty);
        let (counter, bound) = (common.wrap(counter), common.wrap(bound));
        match self.comparison {
            "<" => counter < bound,
            "<=" => counter <= bound,
            ">" => counter > bound,
            ">=" => counter >= bound,
            _ => counter != bound,
        }
    }
}
