//! Tells which code may run, for the warnings that matter only there.
//!
//! The checker's `is_reached` follows the text: a jump clears it, and a label that reached code jumps
//! to sets it. Where this cannot tell, as at the target of a jump from further down, it says no,
//! which only makes for fewer warnings.

use super::Parser;
use crate::ast::{ExprId, ExprKind};
use crate::limits;

/// The truth of `||` if `any`, and else of `&&`.
pub(super) fn logical_truth(any: bool, left: Option<bool>, right: Option<bool>) -> Option<bool> {
    if left == Some(any) || right == Some(any) { Some(any) } else { left.and(right) }
}

impl Parser<'_, '_> {
    /// The truth of a condition, if that is always the same.
    pub(super) fn truth(&self, condition: ExprId) -> Option<bool> {
        match self.check.unit.exprs[condition].kind {
            ExprKind::Logical { any, left, right } => {
                limits::with_stack(|| logical_truth(any, self.truth(left), self.truth(right)))
            }
            _ => self.check.try_integer(condition).map(|value| value != 0),
        }
    }

    /// Reads an operand that is evaluated only under a condition, which may be false for sure.
    pub(super) fn run_if<T>(&mut self, may_run: bool, read: impl FnOnce(&mut Self) -> T) -> T {
        let was_reached = self.check.is_reached;
        self.check.is_reached &= may_run;
        let result = read(self);
        self.check.is_reached = was_reached;
        result
    }

    /// Reads an operand of which only the type counts.
    pub(super) fn unevaluated<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.run_if(false, read)
    }
}
