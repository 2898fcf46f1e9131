//! Tells whether two fills compute the same, however their sums are arranged.
//!
//! Assumes: neither has loops or writes memory, and they have the same parameters.

use heddle_ir::cfg::Cfg;
use heddle_ir::{Function, Op, Value};
use rustc_hash::FxHashMap;

use crate::analysis::linear::{self, Linear};

pub fn functions(a: &Function, b: &Function) -> bool {
    let (first, second) = (Cfg::new(a), Cfg::new(b));
    let mut matcher = Matcher { a, b, known: FxHashMap::default() };
    first.order.len() == second.order.len()
        && first.order.iter().zip(&second.order).all(|(&x, &y)| {
            let (own, other) = (&a.blocks[x], &b.blocks[y]);
            // The edges into a block have been compared by now.
            matcher
                .known
                .extend(own.params.iter().zip(&other.params).map(|(&p, &q)| ((p, q), true)));
            let lead_alike = a
                .successors(x)
                .map(|to| first.rank(to))
                .eq(b.successors(y).map(|to| second.rank(to)));
            lead_alike
                && own.params.len() == other.params.len()
                && own.term.uses().count() == other.term.uses().count()
                && own.term.uses().zip(other.term.uses()).all(|(x, y)| matcher.values(x, y))
        })
}

struct Matcher<'a> {
    a: &'a Function,
    b: &'a Function,
    known: FxHashMap<(Value, Value), bool>,
}

impl Matcher<'_> {
    fn values(&mut self, x: Value, y: Value) -> bool {
        if let Some(&known) = self.known.get(&(x, y)) {
            return known;
        }
        // A long sum may be a term of its own form, and then is no match.
        self.known.insert((x, y), false);
        let are_same = self.a.ty(x) == self.b.ty(y) && self.compare(x, y);
        self.known.insert((x, y), are_same);
        are_same
    }

    fn compare(&mut self, x: Value, y: Value) -> bool {
        let (a, b) = (self.a, self.b);
        if linear::parts(a, x).is_some() || linear::parts(b, y).is_some() {
            return self.sums(&Linear::of(a, x), Linear::of(b, y));
        }
        match (a.op(x), a.args(x), b.args(y)) {
            (op, ..) if op != b.op(y) || matches!(op, Op::Param | Op::Slot(_)) => false,
            (Op::Binary(op), &[p, q], &[r, s]) if op.is_commutative() => {
                self.values(p, r) && self.values(q, s) || self.values(p, s) && self.values(q, r)
            }
            (_, own, other) => own.iter().zip(other).all(|(&p, &q)| self.values(p, q)),
        }
    }

    fn sums(&mut self, own: &Linear, mut other: Linear) -> bool {
        for &(term, factor) in &own.terms {
            let matches = |&(it, its): &(Value, i64)| its == factor && self.values(term, it);
            let Some(index) = other.terms.iter().position(matches) else { return false };
            other.terms.remove(index);
        }
        other.terms.is_empty() && own.constant == other.constant
    }
}
