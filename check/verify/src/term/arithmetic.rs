//! Arithmetic. Sums have a normal form and every term has a range, which settles most pairs of
//! affine accesses without the solver.

use heddle_ir::{BinaryOp, Type, eval};

use super::{Binary, Kind, Node, Range, Term, Terms, ones, signed};

/// A constant, and terms with their factors.
type Linear = (u64, Vec<(Term, u64)>);

fn full(width: u32) -> Range {
    (-(1 << (width - 1)), (1 << (width - 1)) - 1)
}

/// The multiple of 2^width whose addition puts all of `range` at `least` or up to 2^width above.
fn shift_into(range: Range, least: i128, width: u32) -> Option<i128> {
    let turns = (range.0.checked_sub(least)?) >> width;
    (turns == range.1.checked_sub(least)? >> width).then(|| -(turns << width))
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

impl Terms {
    pub fn linear(&self, term: Term) -> Linear {
        let node = self.node(term);
        match &node.kind {
            Kind::Const(bits) => (*bits, vec![]),
            Kind::Sum(constant, factors) => {
                (*constant, node.args.iter().copied().zip(factors.iter().copied()).collect())
            }
            _ => (0, vec![(term, 1)]),
        }
    }

    pub fn sum(&mut self, width: u32, mut constant: u64, parts: &[(Term, u64)]) -> Term {
        let mut flat: Vec<(Term, u64)> = Vec::new();
        for &(term, factor) in parts {
            let (own, atoms) = self.linear(term);
            constant = constant.wrapping_add(own.wrapping_mul(factor));
            flat.extend(atoms.into_iter().map(|(atom, own)| (atom, own.wrapping_mul(factor))));
        }
        flat.sort_unstable();
        flat.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            kept.1 = kept.1.wrapping_add(if same { next.1 } else { 0 });
            same
        });
        let cut = flat.into_iter().map(|(atom, factor)| (atom, factor & ones(width)));
        let (atoms, factors): (Vec<Term>, Vec<u64>) = cut.filter(|part| part.1 != 0).unzip();
        match (constant & ones(width), &*factors) {
            (constant, []) => self.constant(width, constant),
            (0, [1]) => atoms[0],
            (constant, _) => self.intern(Kind::Sum(constant, factors.into()), width, &atoms),
        }
    }

    pub fn add(&mut self, a: Term, b: Term) -> Term {
        self.sum(self.width(a), 0, &[(a, 1), (b, 1)])
    }

    pub fn sub(&mut self, a: Term, b: Term) -> Term {
        self.sum(self.width(a), 0, &[(a, 1), (b, u64::MAX)])
    }

    pub fn offset(&mut self, a: Term, by: i64) -> Term {
        self.sum(self.width(a), by as u64, &[(a, 1)])
    }

    /// Two sums with positive factors that are equal just if `difference` is zero.
    pub(super) fn balance(&mut self, difference: Term) -> [Term; 2] {
        let (width, (mut constant, mut parts)) = (self.width(difference), self.linear(difference));
        if signed(width, parts[0].1) < 0 {
            constant = constant.wrapping_neg();
            parts.iter_mut().for_each(|part| part.1 = part.1.wrapping_neg());
        }
        let (left, mut right): (Vec<_>, Vec<_>) =
            parts.iter().partition(|it| signed(width, it.1) > 0);
        right.iter_mut().for_each(|part: &mut (Term, u64)| part.1 = part.1.wrapping_neg());
        [self.sum(width, 0, &left), self.sum(width, constant.wrapping_neg(), &right)]
    }

    /// The range of a sum if nothing wrapped.
    fn exact_range(&self, width: u32, (constant, parts): &Linear) -> Option<Range> {
        let start = signed(width, *constant);
        parts.iter().try_fold((start, start), |(low, high), &(atom, factor)| {
            let (range, factor) = (self.range(atom), signed(width, factor));
            let (a, b) = (range.0 * factor, range.1 * factor);
            Some((low.checked_add(a.min(b))?, high.checked_add(a.max(b))?))
        })
    }

    /// False if the bounds test or the GCD test shows that `term` stays outside a small range.
    pub fn may_lie_in(&self, term: Term, (low, high): Range) -> bool {
        let (width, range, linear) = (self.width(term), self.range(term), self.linear(term));
        let wraps = self.exact_range(width, &linear) != Some(range);
        let factors = linear.1.iter().map(|part| signed(width, part.1));
        let step = factors.fold(if wraps { 1 << width } else { 0 }, gcd);
        let start = signed(width, linear.0);
        (low.max(range.0)..=high.min(range.1)).any(|it| step == 0 || (it - start) % step == 0)
    }

    pub fn unsigned_range(&self, term: Term) -> Range {
        let (width, range) = (self.width(term), self.range(term));
        shift_into(range, 0, width)
            .map_or((0, ones(width).into()), |by| (range.0 + by, range.1 + by))
    }

    pub(super) fn range_of(&self, node: &Node) -> Range {
        let (width, args) = (node.width, &*node.args);
        let exact = match &node.kind {
            Kind::Const(bits) => Some((signed(width, *bits), signed(width, *bits))),
            Kind::Apply(symbol) => self.data(*symbol).most.map(|most| (0, most.into())),
            Kind::Sum(constant, factors) => {
                let parts = args.iter().copied().zip(factors.iter().copied()).collect();
                self.exact_range(width, &(*constant, parts))
            }
            Kind::Resize { signed: false } if width > self.width(args[0]) => {
                Some(self.unsigned_range(args[0]))
            }
            Kind::Resize { .. } => Some(self.range(args[0])),
            Kind::Ite => {
                let (a, b) = (self.range(args[1]), self.range(args[2]));
                Some((a.0.min(b.0), a.1.max(b.1)))
            }
            Kind::Binary(op) => self.binary_range(*op, args[0], args[1]),
            _ => None,
        };
        let fitted = exact.and_then(|(low, high)| {
            shift_into((low, high), full(width).0, width).map(|by| (low + by, high + by))
        });
        fitted.unwrap_or(full(width))
    }

    fn binary_range(&self, op: Binary, a: Term, b: Term) -> Option<Range> {
        let (x, y) = (self.unsigned_range(a), self.unsigned_range(b));
        let count = |count: i128| count.min(64) as u32;
        Some(match op {
            Binary::Mul => {
                let (x, y) = (self.range(a), self.range(b));
                let corners = [x.0 * y.0, x.0 * y.1, x.1 * y.0, x.1 * y.1];
                (corners.into_iter().min()?, corners.into_iter().max()?)
            }
            Binary::UDiv if y.0 > 0 => (x.0 / y.1, x.1 / y.0),
            Binary::URem if y.0 > 0 => (0, x.1.min(y.1 - 1)),
            Binary::SRem if self.range(b).0 > 0 => (1 - y.1, y.1 - 1),
            Binary::And => (0, x.1.min(y.1)),
            Binary::Or | Binary::Xor => (0, (1 << (128 - x.1.max(y.1).leading_zeros())) - 1),
            Binary::LShr => (x.0 >> count(y.1), x.1 >> count(y.0)),
            Binary::AShr if y.0 == y.1 => {
                (self.range(a).0 >> count(y.0), self.range(a).1 >> count(y.0))
            }
            _ => return None,
        })
    }

    pub fn resize(&mut self, a: Term, width: u32, is_signed: bool) -> Term {
        let Node { kind, width: from, args } = self.node(a).clone();
        if from == width {
            return a;
        }
        if let Kind::Const(bits) = kind {
            return self.constant(width, if is_signed { signed(from, bits) as u64 } else { bits });
        }
        let choice =
            if from == 1 { Some([a, super::TRUE, super::FALSE]) } else { self.as_choice(a) };
        if let Some([condition, yes, no]) = choice {
            let [yes, no] = [yes, no].map(|it| self.resize(it, width, is_signed));
            return self.ite(condition, yes, no);
        }
        let is_signed = is_signed || width < from || self.range(a).0 >= 0;
        match kind {
            Kind::Sum(..) => {
                let linear = self.linear(a);
                let least = if is_signed { full(from).0 } else { 0 };
                let shift =
                    self.exact_range(from, &linear).and_then(|it| shift_into(it, least, from));
                if let Some(shift) = shift.or((width < from).then_some(0)) {
                    let part = |&(atom, factor): &(Term, u64)| {
                        (self.resize(atom, width, true), signed(from, factor) as u64)
                    };
                    let parts: Vec<(Term, u64)> = linear.1.iter().map(part).collect();
                    return self.sum(width, (signed(from, linear.0) + shift) as u64, &parts);
                }
            }
            Kind::Resize { signed: inner } => {
                let (source, widened) = (self.range(args[0]), self.width(args[0]) < from);
                let least = if is_signed { full(from).0 } else { 0 };
                if width < from || (widened && (is_signed || !inner)) {
                    return self.resize(args[0], width, inner);
                }
                if !widened
                    && source.0 >= full(from).0
                    && shift_into(source, least, from) == Some(0)
                {
                    return self.resize(args[0], width, true);
                }
            }
            _ => {}
        }
        self.intern(Kind::Resize { signed: is_signed }, width, &[a])
    }

    pub fn binary_imm(&mut self, op: Binary, a: Term, bits: u64) -> Term {
        let b = self.constant(self.width(a), bits);
        self.binary(op, a, b)
    }

    pub fn binary(&mut self, op: Binary, a: Term, b: Term) -> Term {
        use Binary::*;
        let width = self.width(a);
        let (x, y) = (self.as_const(a), self.as_const(b));
        if matches!(op, Mul | And | Or | Xor) && y.is_none() && (x.is_some() || a > b) {
            return self.binary(op, b, a);
        }
        if let Some(bits) = x.zip(y).and_then(|(x, y)| fold(op, width, x, y)) {
            return self.constant(width, bits);
        }
        if let Some(term) = self.on_choices(op, a, b) {
            return term;
        }
        let natural = self.range(a).0 >= 0 && self.range(b).0 >= 0;
        let most = self.unsigned_range(a).1;
        match (op, y) {
            (SDiv, _) if natural => self.binary(UDiv, a, b),
            (SRem, _) if natural => self.binary(URem, a, b),
            (AShr, _) if natural => self.binary(LShr, a, b),
            (Mul, Some(factor)) => self.sum(width, 0, &[(a, factor)]),
            (Shl, Some(count)) if count < width.into() => self.sum(width, 0, &[(a, 1 << count)]),
            (Or | Xor | LShr | AShr, Some(0)) | (SDiv, Some(1)) => a,
            (URem, Some(by)) if most < by.into() => a,
            (And, Some(mask)) if mask & mask.wrapping_add(1) == 0 && most <= mask.into() => a,
            (UDiv, Some(by)) if by.is_power_of_two() => self.binary_imm(LShr, a, by.ilog2().into()),
            (URem, Some(by)) if by.is_power_of_two() => self.binary_imm(And, a, by - 1),
            _ => self.intern(Kind::Binary(op), width, &[a, b]),
        }
    }

    /// Keeps C's `(a < b) & (c < d)` a matter of truth values.
    fn on_choices(&mut self, op: Binary, a: Term, b: Term) -> Option<Term> {
        let [condition, yes, no] = self.as_choice(a)?;
        if self.as_const(b).is_some() {
            let [yes, no] = [yes, no].map(|it| self.binary(op, it, b));
            return Some(self.ite(condition, yes, no));
        }
        let [zero, one] = [0, 1].map(|bits| self.constant(self.width(a), bits));
        let is_flag = |it: Term| self.as_choice(it).is_some() && self.range(it) == (0, 1);
        if !(matches!(op, Binary::And | Binary::Or) && is_flag(a) && is_flag(b)) {
            return None;
        }
        let truths = [a, b].map(|it| self.equal(it, one));
        let truth = if op == Binary::And { self.and(&truths) } else { self.or(&truths) };
        Some(self.ite(truth, one, zero))
    }
}

/// The result for two constants, as SMT-LIB defines it.
pub(super) fn fold(op: Binary, width: u32, a: u64, b: u64) -> Option<u64> {
    let far = b >= width.into();
    let op = match op {
        Binary::UDiv | Binary::SDiv | Binary::URem | Binary::SRem if b == 0 => return None,
        Binary::Shl | Binary::LShr if far => return Some(0),
        Binary::AShr if far => return Some((signed(width, a) >> 64) as u64 & ones(width)),
        Binary::Mul => BinaryOp::Mul,
        Binary::UDiv => BinaryOp::UDiv,
        Binary::SDiv => BinaryOp::SDiv,
        Binary::URem => BinaryOp::URem,
        Binary::SRem => BinaryOp::SRem,
        Binary::And => BinaryOp::And,
        Binary::Or => BinaryOp::Or,
        Binary::Xor => BinaryOp::Xor,
        Binary::Shl => BinaryOp::Shl,
        Binary::LShr => BinaryOp::LShr,
        Binary::AShr => BinaryOp::AShr,
    };
    Some(eval::binary(op, Type::int(width), a, b))
}
