//! What a program states about itself, for check mode, the verifier and debuggers. Only a module that was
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

        // These are hints, which stand outside statements. A program can run without them.
        /// (`i32` `memory_scope`): that of the next atomic or barrier, to which no branch leads from
        /// here. Of several before one operation, the first counts.
        Scope = "scope",
        /// (`i32` `memory_order`): the same for the order of the next atomic. One with a scope and
        /// without this is sequentially consistent.
        Order = "order",
        /// (`i32` flags, `memory_order` and `memory_scope`): the source has a fence here.
        Fence = "fence",
        /// (address, `i64` index and length): that element of a row or of a member is accessed.
        Subscript = "subscript",
        /// (`i32` number of a [scope](crate::debug)): a debugger may stop before the statement here.
        Stop = "statement",
        /// (sum, difference or product): the source computes it in a signed type. This one stands
        /// within a `Requires` or an `Assume`.
        Signed = "signed",
    }
}

impl Annotation {
    pub fn ends_statement(self) -> bool {
        (Self::Requires..=Self::BarrierPair).contains(&self)
    }

    pub fn is_hint(self) -> bool {
        self >= Self::Scope
    }
}

named_enum! {
    /// The work-items with which an atomic or a barrier synchronizes, from the narrowest.
    MemoryScope {
        WorkItem = "memory_scope_work_item",
        SubGroup = "memory_scope_sub_group",
        WorkGroup = "memory_scope_work_group",
        /// A launch has one device, so this stands for all devices too.
        Device = "memory_scope_device",
        /// That of the atomics of OpenCL C 1.x, on which programs rely throughout a launch.
        Unstated = "unstated",
    }
}

impl MemoryScope {
    /// The values that OpenCL C gives to those narrower than the device.
    pub const NARROW: [(u32, Self); 3] =
        [(0, Self::WorkItem), (4, Self::SubGroup), (1, Self::WorkGroup)];

    /// For a value of `memory_scope`.
    pub fn of(value: u32) -> Self {
        Self::NARROW.iter().find(|it| it.0 == value).map_or(Self::Device, |it| it.1)
    }

    /// What it comes to for an atomic on local memory, which no other group sees.
    pub fn on_local_memory(self) -> Self {
        if self == Self::Device { Self::WorkGroup } else { self }
    }

    /// Whether two atomics have *inclusive scope*, and so cannot race. `common` is the narrowest
    /// scope that holds both work-items. Since OpenCL 3.1, the two need not state the same one.
    pub fn are_inclusive([a, b]: [Self; 2], common: Self) -> bool {
        a.min(b) >= common
    }
}
