//! Products of two unknowns, such as the `y * width` of a row-major index.
//!
//! A solver that works on bits needs hours to see that rows do not overlap. So each product becomes a
//! variable of its own, with *lemmas* that tell how it compares with the others of the same factor.
//! Every lemma holds of real products, so if the result has no model, the formula has none.

use rustc_hash::FxHashMap;

use super::{Binary, FALSE, Kind, Scope, TRUE, Term, Terms, signed};

/// The lemmas grow with the square of their number.
const MAX_PRODUCTS: usize = 32;

/// The variables that stand for `row * width`, and for that it does not overflow.
#[derive(Clone, Copy)]
struct Product {
    row: Term,
    width: Term,
    value: Term,
    fits: Term,
}

impl Terms {
    pub fn product_fits(&mut self, a: Term, b: Term) -> Term {
        let (bits, x, y) = (self.width(a), self.range(a), self.range(b));
        let (least, most) = (-(1_i128 << (bits - 1)), (1_i128 << (bits - 1)) - 1);
        let corners = [x.0 * y.0, x.0 * y.1, x.1 * y.0, x.1 * y.1];
        if corners.iter().all(|corner| (least..=most).contains(corner)) {
            return TRUE;
        }
        let (factor, other) = match (self.as_const(a), self.as_const(b)) {
            (Some(factor), _) => (signed(bits, factor), b),
            (_, Some(factor)) => (signed(bits, factor), a),
            _ => return self.intern(Kind::ProductFits, 1, &[a.min(b), a.max(b)]),
        };
        // Division rounds toward zero, which is inward at both ends.
        let ends = [least / factor, most / factor];
        self.lies_in(other, ends[0].min(ends[1]), ends[0].max(ends[1]).min(most))
    }

    pub fn lies_in(&mut self, term: Term, low: i128, high: i128) -> Term {
        let [low, high] = [low, high].map(|it| self.constant(self.width(term), it as u64));
        let bounds = [self.at_most(low, term, true), self.at_most(term, high, true)];
        self.and(&bounds)
    }

    /// A formula without products that has a model if this one has. `None` if that would not help.
    pub fn without_products(&mut self, formula: Term) -> Option<Term> {
        let (mut products, mut new) = (Vec::<Product>::new(), FxHashMap::<Term, Term>::default());
        for part in self.parts(&[formula]) {
            let node = self.node(part).clone();
            let args: Vec<Term> = node.args.iter().map(|arg| new[arg]).collect();
            let term = match node.kind {
                Kind::Binary(Binary::Mul) => self.stand_in(&mut products, args[0], args[1]).value,
                Kind::ProductFits => self.stand_in(&mut products, args[0], args[1]).fits,
                _ if *args == *node.args => part,
                _ => self.rebuild(&node, &args),
            };
            if products.len() > MAX_PRODUCTS {
                return None;
            }
            new.insert(part, term);
        }

        // Either factor may be the width.
        let turned = products.iter().map(|&it| Product { row: it.width, width: it.row, ..it });
        let products: Vec<Product> = products.iter().copied().chain(turned).collect();
        let (mut parts, mut has_pairs) = (vec![new[&formula]], false);
        for &one in &products {
            parts.extend(self.lemmas_for_one(one));
            for &other in products.iter().filter(|it| it.width == one.width && it.row != one.row) {
                parts.extend(self.lemmas_for_two(one, other));
                has_pairs = true;
            }
        }
        has_pairs.then(|| self.and(&parts))
    }

    fn stand_in(&mut self, products: &mut Vec<Product>, a: Term, b: Term) -> Product {
        let (row, width) = (a.min(b), a.max(b));
        let known = products.iter().copied().find(|it| (it.row, it.width) == (row, width));
        known.unwrap_or_else(|| {
            let [value, fits] = [self.width(a), 1].map(|bits| self.fresh(Scope::Item, bits));
            *products.push_mut(Product { row, width, value, fits })
        })
    }

    fn lemmas_for_one(&mut self, Product { row, width, value, fits }: Product) -> Vec<Term> {
        let bits = self.width(row);
        let most = (1_i128 << (bits - 1)) - 1;
        let mut lemmas = Vec::new();
        let mut add = |terms: &mut Self, premises: &[Term], conclusions: &[Term]| {
            let (premise, conclusion) = (terms.and(premises), terms.and(conclusions));
            lemmas.push(terms.implies(premise, conclusion));
        };
        for factor in [0, 1] {
            let (is_row, product) =
                (self.lies_in(row, factor, factor), self.sum(bits, 0, &[(width, factor as u64)]));
            let is_product = self.equal(value, product);
            add(self, &[is_row], &[is_product, fits]);
        }
        // A product is at most that of bounds on its factors.
        let (last_row, mut is_small) = (self.range(row).1, FALSE);
        let powers = (1..bits - 1).map(|log| 1 << log).take_while(|&power| power < last_row);
        for limit in powers.chain([last_row]).filter(|&limit| limit > 0) {
            let within = [self.lies_in(row, 0, limit), self.lies_in(width, 0, most / limit)];
            let largest = self.sum(bits, 0, &[(width, limit as u64)]);
            let is_below = self.at_most(value, largest, true);
            add(self, &within, &[is_below]);
            let within = self.and(&within);
            is_small = self.or(&[is_small, within]);
        }
        add(self, &[is_small], &[fits]);
        let [is_row, is_width] =
            [(row, 1), (width, 0)].map(|(it, least)| self.lies_in(it, least, most));
        let has_a_row = self.at_most(width, value, true);
        add(self, &[is_row, is_width, fits], &[has_a_row]);
        lemmas
    }

    /// For two products with one width.
    fn lemmas_for_two(&mut self, first: Product, second: Product) -> Vec<Term> {
        let (bits, width) = (self.width(first.row), first.width);
        let mut lemmas = Vec::new();
        // Rows that lie a known number apart do so in any arithmetic.
        let distance = self.sub(second.row, first.row);
        for rows in self.as_const(distance).map_or(vec![0, 1], |rows| vec![rows]) {
            let (row, value) = (
                self.offset(first.row, rows as i64),
                self.sum(bits, 0, &[(first.value, 1), (width, rows)]),
            );
            let (is_row, is_value) = (self.equal(second.row, row), self.equal(second.value, value));
            lemmas.push(self.implies(is_row, is_value));
        }
        // An earlier row ends before a later one starts, unless that one overflows.
        let zero = self.constant(bits, 0);
        let premises = [
            self.at_most(zero, width, true),
            self.at_most(zero, first.row, true),
            self.less(first.row, second.row, true),
            second.fits,
        ];
        let end = self.add(first.value, width);
        let conclusions = [
            first.fits,
            self.at_most(first.value, end, true),
            self.at_most(end, second.value, true),
        ];
        let (premise, conclusion) = (self.and(&premises), self.and(&conclusions));
        lemmas.push(self.implies(premise, conclusion));
        lemmas
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In 8 bits, on small numbers and on those near a power of two.
    #[test]
    fn the_lemmas_hold_of_real_products() {
        let mut terms = Terms::new();
        let product = |terms: &mut Terms, row: i128, width: i128| {
            let fits = (-128..128).contains(&(row * width));
            let [row, width, value] =
                [row, width, row * width].map(|it| terms.constant(8, it as u64));
            assert_eq!(terms.product_fits(row, width), if fits { TRUE } else { FALSE });
            Product { row, width, value, fits: if fits { TRUE } else { FALSE } }
        };
        let numbers =
            || (-128..128).filter(|it: &i128| it.abs() < 18 || (it + 1).rem_euclid(32) < 3);
        for width in numbers() {
            for row in numbers() {
                let first = product(&mut terms, row, width);
                assert!(
                    terms.lemmas_for_one(first).iter().all(|&it| it == TRUE),
                    "{row} * {width}"
                );
                for other in numbers() {
                    let second = product(&mut terms, other, width);
                    let lemmas = terms.lemmas_for_two(first, second);
                    assert!(lemmas.iter().all(|&it| it == TRUE), "{row}, {other} * {width}");
                }
            }
        }
    }
}
