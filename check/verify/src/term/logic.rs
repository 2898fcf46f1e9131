//! Truth values. A path condition is a flat conjunction, so that a join can undo its branch.

use super::{FALSE, Kind, TRUE, Term, Terms};

impl Terms {
    pub fn conjuncts(&self, term: Term) -> Vec<Term> {
        match self.node(term).kind {
            Kind::And => self.node(term).args.to_vec(),
            _ if term == TRUE => vec![],
            _ => vec![term],
        }
    }

    fn negated(&self, term: Term) -> Option<Term> {
        (self.node(term).kind == Kind::Not).then(|| self.node(term).args[0])
    }

    pub fn not(&mut self, a: Term) -> Term {
        match a {
            TRUE => FALSE,
            FALSE => TRUE,
            _ => self.negated(a).unwrap_or_else(|| self.intern(Kind::Not, 1, &[a])),
        }
    }

    pub fn and(&mut self, terms: &[Term]) -> Term {
        let mut all: Vec<Term> = terms.iter().flat_map(|&term| self.conjuncts(term)).collect();
        all.sort_unstable();
        all.dedup();
        if all.first() == Some(&FALSE) {
            return FALSE;
        }
        for index in 0..all.len() {
            // `a & !(a & b)` is `a & !b`.
            let Some(denied) = self.negated(all[index]) else { continue };
            let mut rest = self.conjuncts(denied);
            let before = rest.len();
            rest.retain(|term| all.binary_search(term).is_err());
            if rest.len() < before {
                let rest = self.and(&rest);
                all[index] = self.not(rest);
                return self.and(&all);
            }
        }
        match *all {
            [] => TRUE,
            [only] => only,
            _ => self.intern(Kind::And, 1, &all),
        }
    }

    pub fn or(&mut self, terms: &[Term]) -> Term {
        let denied: Vec<Term> = terms.iter().map(|&term| self.not(term)).collect();
        let none = self.and(&denied);
        self.not(none)
    }

    pub fn implies(&mut self, premise: Term, conclusion: Term) -> Term {
        let broken = self.unless(premise, conclusion);
        self.not(broken)
    }

    /// `a & !b`.
    pub fn unless(&mut self, a: Term, b: Term) -> Term {
        let denied = self.not(b);
        self.and(&[a, denied])
    }

    /// Something that equals `condition` wherever `known` holds.
    pub fn given(&mut self, known: Term, condition: Term) -> Term {
        if self.and(&[known, condition]) == FALSE {
            return FALSE;
        }
        let (known, mut rest) = (self.conjuncts(known), self.conjuncts(condition));
        rest.retain(|term| !known.contains(term));
        self.and(&rest)
    }

    /// The disjunction of path conditions, with what they have in common drawn out.
    pub fn join(&mut self, paths: &[Term]) -> Term {
        let mut open: Vec<Term> = Vec::new();
        for mut path in paths.iter().copied().rev().filter(|&path| path != FALSE) {
            let mut index = open.len();
            while index > 0 && open.len() - index < 16 {
                index -= 1;
                let (common, rests) = self.factor(&[path, open[index]]);
                if self.or(&rests) == TRUE {
                    open.remove(index);
                    (path, index) = (common, open.len());
                }
            }
            open.push(path);
        }
        let (common, rests) = self.factor(&open);
        let any = self.or(&rests);
        self.and(&[common, any])
    }

    /// The conjuncts that all paths have, and the rest of each.
    pub fn factor(&mut self, paths: &[Term]) -> (Term, Vec<Term>) {
        let mut common = paths.first().map_or(vec![], |&path| self.conjuncts(path));
        for &path in paths {
            let own = self.conjuncts(path);
            common.retain(|term| own.contains(term));
        }
        let common = self.and(&common);
        (common, paths.iter().map(|&path| self.given(common, path)).collect())
    }

    pub fn ite(&mut self, condition: Term, yes: Term, no: Term) -> Term {
        if condition == TRUE || yes == no {
            return yes;
        }
        if condition == FALSE {
            return no;
        }
        if let Some(opposite) = self.negated(condition) {
            return self.ite(opposite, no, yes);
        }
        if self.width(yes) > 1 {
            return self.intern(Kind::Ite, self.width(yes), &[condition, yes, no]);
        }
        let cases = [self.and(&[condition, yes]), self.unless(no, condition)];
        self.or(&cases)
    }

    /// The condition and the two constants that a term chooses between.
    pub(super) fn as_choice(&self, term: Term) -> Option<[Term; 3]> {
        let node = self.node(term);
        let fits =
            node.kind == Kind::Ite && node.args[1..].iter().all(|&it| self.as_const(it).is_some());
        fits.then(|| [node.args[0], node.args[1], node.args[2]])
    }

    pub fn equal(&mut self, a: Term, b: Term) -> Term {
        let width = self.width(a);
        if a == b {
            return TRUE;
        }
        if width == 1 {
            let opposite = self.not(b);
            return self.ite(a, b, opposite);
        }
        for (choice, value) in [(a, b), (b, a)] {
            if let (Some([condition, yes, no]), Some(_)) =
                (self.as_choice(choice), self.as_const(value))
            {
                let [yes, no] = [yes, no].map(|it| if it == value { TRUE } else { FALSE });
                return self.ite(condition, yes, no);
            }
        }
        let difference = self.sub(a, b);
        if let Some(bits) = self.as_const(difference) {
            return if bits == 0 { TRUE } else { FALSE };
        }
        let (x, y) = (self.range(a), self.range(b));
        if x.1 < y.0 || y.1 < x.0 || !self.may_lie_in(difference, (0, 0)) {
            return FALSE;
        }
        let sides = self.balance(difference);
        self.intern(Kind::Equal, 1, &sides)
    }

    pub fn differ(&mut self, a: Term, b: Term) -> Term {
        let equal = self.equal(a, b);
        self.not(equal)
    }

    pub fn less(&mut self, a: Term, b: Term, signed: bool) -> Term {
        let [x, y] = [a, b].map(|it| if signed { self.range(it) } else { self.unsigned_range(it) });
        if x.1 < y.0 {
            TRUE
        } else if x.0 >= y.1 || a == b {
            FALSE
        } else {
            self.intern(Kind::Less { signed }, 1, &[a, b])
        }
    }

    pub fn at_most(&mut self, a: Term, b: Term, signed: bool) -> Term {
        let above = self.less(b, a, signed);
        self.not(above)
    }
}
