//! What a program states about itself, for check mode and the verifier. Only a module that was
//! compiled for one of them holds these, and no back end takes them.
//!
//! A statement is a `Begin`, the code of its operands, which may branch, and its own operation.

use crate::types::named_enum;

named_enum! {
    Annotation {
        /// Opens a statement. What runs until its end is no part of the program.
        Begin = "begin",

        // These end a statement. The first operand is an `i1`.
        Requires = "requires",
        Assume = "assume",
        Assert = "assert",
        Invariant = "invariant",
        /// An invariant that speaks of all accesses so far, whatever barriers followed them.
        FunctionWide = "function_wide_invariant",
        /// An invariant that need not hold.
        Candidate = "candidate",
        /// (condition, `i64` local ids): holds at the next barrier.
        Barrier = "barrier_invariant",
        /// (condition, pairs of `i64` local ids): the same, of two work-items.
        BarrierPair = "barrier_invariant_binary",

        // These give a value.
        /// (value): what it is in another work-item.
        Other = "other",
        /// An `i32` that is 1 in a work-item that gets here.
        Enabled = "enabled",
        /// (pointer): its `i64` distance from the start of its object.
        Offset = "offset",
        /// (pointer, `i32` that is 0 for reads and 1 for writes): picks one such access to that
        /// object so far, or none. An `i32` tells whether it has, and an `i64` is the offset.
        Accesses = "accesses",
    }
}

impl Annotation {
    pub fn ends_statement(self) -> bool {
        (Self::Requires..=Self::BarrierPair).contains(&self)
    }
}
