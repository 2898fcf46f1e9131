//! Makes a counterexample small, so that its reader can follow it by hand.

use std::time::Instant;

use super::report::IDS;
use super::{Prover, Question};
use crate::Stop;
use crate::solver::Answer;
use crate::term::signed;

/// The ranges that each value is tried in, in turn.
const RANGES: [(i128, i128); 5] = [(0, 1), (0, 16), (-16, 256), (-256, 4096), (-4096, 1 << 20)];

impl Prover<'_> {
    /// As [`Self::refute`], for a question that wants the [witnesses](Self::witnesses) first.
    pub(super) fn counterexample(
        &mut self,
        question: impl Fn(&mut Self) -> Question,
    ) -> Result<Option<Vec<u64>>, Stop> {
        let Some(mut model) = self.refute(&question)? else { return Ok(None) };
        let (mut formula, wanted) = question(self);
        // The fault stands as it is, so this is not worth much time.
        let until = Instant::now() + self.options.patience() / 2;
        let func = &self.subject.module.functions[self.subject.kernel.function];
        let arguments = (2 * IDS..).zip(&self.trace.arguments);
        let is_float = |param: usize| func.ty(func.params()[param]).is_float();
        let arguments = arguments.map(|(index, argument)| (index, is_float(argument.0)));
        for (index, is_float) in arguments.chain((0..2 * IDS).map(|index| (index, false))) {
            let (term, bits) = (wanted[index], self.terms.width(wanted[index]));
            // The bits of a float are small only if they are zero.
            for &(low, high) in if is_float { &[(0, 0)][..] } else { &RANGES } {
                if high >> (bits - 1) != 0 {
                    break;
                }
                let is_small = self.terms.lies_in(term, low, high);
                let narrower = self.terms.and(&[formula, is_small]);
                if !(low..=high).contains(&signed(bits, model[index])) {
                    match self.solver.check(&self.terms, narrower, &wanted, until)? {
                        Answer::Possible(values) => model = values,
                        Answer::Impossible => continue,
                        Answer::Unknown => return Ok(Some(model)),
                    }
                }
                formula = narrower;
                break;
            }
        }
        Ok(Some(model))
    }
}
