//! Random expressions must have the same value after simplification as before it.

use super::arithmetic::fold;
use super::*;

struct Random(u64);

impl Random {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 24) % bound
    }

    fn bits(&mut self, width: u32) -> u64 {
        let near = [0, 0, 0, 1 << (width - 1), 1 << self.below(width.into()), self.0];
        near[self.below(6) as usize].wrapping_add(self.below(7)).wrapping_sub(2) & ones(width)
    }
}

/// A term with the value that it must have.
type Sample = (Term, u64);

fn truth(terms: &mut Terms, random: &mut Random, vars: &mut Vec<Sample>, depth: u32) -> Sample {
    if depth > 1 && random.below(2) == 0 {
        let [(a, x), (b, y)] = [(); 2].map(|()| truth(terms, random, vars, depth - 1));
        let (both, only) = (terms.and(&[a, b]), terms.unless(a, b));
        return match random.below(5) {
            0 => (both, x & y),
            1 => (terms.join(&[only, b, both]), x | y),
            2 => (terms.implies(a, b), (1 - x) | y),
            3 => (terms.equal(only, b), (x & (1 - y) == y).into()),
            _ => (terms.or(&[a, b]), x | y),
        };
    }
    let width = 8 << random.below(4);
    let [(a, x), (b, y)] = [(); 2].map(|()| number(terms, random, vars, width, depth));
    match random.below(3) {
        0 => (terms.equal(a, b), (x == y).into()),
        1 => (terms.less(a, b, false), (x < y).into()),
        _ => (terms.less(a, b, true), (signed(width, x) < signed(width, y)).into()),
    }
}

fn number(
    terms: &mut Terms,
    random: &mut Random,
    vars: &mut Vec<Sample>,
    width: u32,
    depth: u32,
) -> Sample {
    use Binary::*;
    let choice = if depth == 0 { random.below(3) } else { random.below(12) };
    if choice < 3 {
        let bits = random.bits(width);
        if choice == 0 {
            return (terms.constant(width, bits), bits);
        }
        if let Some(&var) = vars.iter().find(|var| choice == 1 && terms.width(var.0) == width) {
            return var;
        }
        let most = (bits < ones(width) / 2).then(|| bits + random.below(2));
        let symbol = terms.declare(SymbolData { scope: Scope::Item, most, is_id: false });
        vars.push((terms.apply(symbol, width, &[]), bits));
        return vars[vars.len() - 1];
    }
    let from = if choice < 6 { 8 << random.below(4) } else { width };
    let [(a, x), (b, y)] = [(); 2].map(|()| number(terms, random, vars, from, depth - 1));
    let (term, bits) = match choice {
        3 | 4 => (terms.resize(a, width, true), signed(from, x) as u64),
        5 => (terms.resize(a, width, false), x),
        6 => (terms.add(a, b), x.wrapping_add(y)),
        7 => (terms.sub(a, b), x.wrapping_sub(y)),
        8 => {
            let (condition, holds) = truth(terms, random, vars, depth - 1);
            (terms.ite(condition, a, b), if holds == 1 { x } else { y })
        }
        _ => {
            let all = [Mul, Mul, UDiv, SDiv, URem, SRem, And, Or, Xor, Shl, LShr, AShr];
            let op = all[random.below(12) as usize];
            fold(op, width, x, y).map_or((a, x), |bits| (terms.binary(op, a, b), bits))
        }
    };
    let (range, value) = (terms.range(term), signed(width, bits));
    assert!(range.0 <= value && value <= range.1, "{value} lies outside {range:?}");
    (term, bits & ones(width))
}

#[test]
fn simplification_keeps_values() {
    for seed in 0..30_000 {
        let (mut terms, mut random, mut vars) = (Terms::new(), Random(seed), vec![]);
        let (term, bits) = match seed % 2 {
            0 => truth(&mut terms, &mut random, &mut vars, 3),
            _ => number(&mut terms, &mut random, &mut vars, 32, 4),
        };
        let pairs: Vec<_> =
            vars.iter().map(|&(var, it)| (var, terms.constant(terms.width(var), it))).collect();
        let value = terms.substitute(term, &pairs);
        assert_eq!(terms.as_const(value), Some(bits), "seed {seed}");
    }
}
