//! Keeps the largest set of guessed invariants that is inductive (Flanagan and Leino's Houdini).
//!
//! A guess counts as kept while it is tried, which is the induction's hypothesis. That is sound once a
//! whole round drops none, so nothing may rely on the guesses if settling them ends early.

use std::collections::BTreeMap;
use std::time::Instant;

use super::Prover;
use crate::Stop;
use crate::solver::Answer;
use crate::term::Term;
use crate::trace::{Goal, Time};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Untried,
    /// Proved, or while guesses are being settled not yet refuted.
    Kept,
    Dropped,
}

impl Prover<'_> {
    /// When to give up on a question that the proof may not need.
    pub(super) fn soon(&self) -> Instant {
        self.deadline.min(Instant::now() + self.options.patience())
    }

    /// Settles the untried guesses, and those that they may rest on.
    pub(super) fn settle_guesses(&mut self) -> Result<(), Stop> {
        let mut goals: BTreeMap<Time, Vec<(usize, Term)>> = BTreeMap::new();
        while let Some(index) = self.untried.pop_first() {
            self.status[index] = Status::Kept;
            let guess = &self.trace.guesses[index];
            for goal in [guess.on_entry, guess.after_trip] {
                goals.entry(goal.time).or_default().push((index, goal.term));
                self.facts(goal.time, &[goal.term]);
            }
        }
        let mut changed = true;
        while changed {
            changed = false;
            for (&time, goals) in &goals {
                while self.drop_failing(time, goals)? {
                    changed = true;
                }
            }
        }
        Ok(())
    }

    /// Tells whether it dropped any guess.
    fn drop_failing(&mut self, time: Time, goals: &[(usize, Term)]) -> Result<bool, Stop> {
        let kept = goals.iter().copied().filter(|goal| self.status[goal.0] == Status::Kept);
        let (guesses, terms): (Vec<usize>, Vec<Term>) = kept.unzip();
        let term = self.terms.and(&terms);
        let failure = self.failure(Goal { time, term });
        match self.check(failure, &terms, self.soon())? {
            Answer::Impossible => return Ok(false),
            Answer::Possible(values) if values.contains(&0) => {
                let failed = guesses.iter().zip(values).filter(|it| it.1 == 0);
                failed.for_each(|(&guess, _)| self.status[guess] = Status::Dropped);
            }
            _ if guesses.len() == 1 => self.status[guesses[0]] = Status::Dropped,
            _ => {
                let mut goals = guesses.into_iter().zip(terms);
                return goals
                    .try_fold(false, |any, goal| Ok(self.drop_failing(time, &[goal])? || any));
            }
        }
        Ok(true)
    }
}
