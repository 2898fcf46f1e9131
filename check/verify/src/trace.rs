//! What the symbolic run of one work-item leaves behind.

use std::ops::Range;

use heddle_ir::{Loc, MemoryScope, Space};
use heddle_report::Kind;

use crate::term::Term;

/// A point in the run. Only the facts from before it may be used there.
pub type Time = u32;

/// Barriers order local memory, global memory and images apart, by bit 0, 1 and 2 of their flags.
pub const FLAGS: usize = 3;
/// Each flag has a fence that orders the group, and `FLAGS` further one that orders sub-groups.
pub const FENCES: usize = 2 * FLAGS;

pub struct Object {
    pub name: String,
    pub space: Space,
    /// The bit of a barrier's flags that orders it. `None` if it is private or constant.
    pub fence: Option<usize>,
}

pub struct Fact {
    pub since: Time,
    pub term: Term,
    /// It matters only to a question that holds one of these symbols, or to all if there is none.
    pub about: Vec<u32>,
    /// It may be used only once this guess is proved.
    pub guess: Option<usize>,
}

/// Something that should hold at a point.
#[derive(Clone, Copy)]
pub struct Goal {
    pub time: Time,
    pub term: Term,
}

/// A possible invariant of a loop.
pub struct Guess {
    pub on_entry: Goal,
    pub after_trip: Goal,
}

/// The copies of loops that enclose a point, outermost first.
pub type Nest = Vec<Trip>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Trip {
    /// An index into [`Trace::loops`].
    pub of: usize,
    /// It stands for the trip before the arbitrary one, and serves to find races between the two.
    pub is_previous: bool,
}

/// The last barrier that a work-item has passed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fence {
    Start,
    /// An index into [`Trace::barriers`].
    Barrier(usize),
    /// Whichever came before the previous trip of this loop.
    Before(usize),
}

/// Each fence that may be the last, with the condition for that.
pub type Phase = Vec<(Fence, Term)>;

pub struct Barrier {
    /// The same for all copies of one instruction.
    pub site: usize,
    pub nest: Nest,
    pub time: Time,
    /// Each of its flags with each scope that it may have.
    pub scopes: Vec<(usize, MemoryScope)>,
}

/// A loop that was not unrolled.
pub struct Loop {
    /// The number of trips before the arbitrary one.
    pub count: Term,
    /// The symbols that arose in it.
    pub symbols: Range<u32>,
    /// Holds if every trip passes a barrier with this fence. `None` if none does.
    pub always_fenced: [Option<Goal>; FENCES],
    /// The last fences on entry and at the end of a trip.
    pub fences: [Vec<Fence>; FENCES],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Action {
    Read,
    /// With the value, if that is known.
    Write(Option<Term>),
    Atomic {
        writes: bool,
        scope: MemoryScope,
    },
}

impl Action {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write(_) | Self::Atomic { writes: true, .. })
    }
}

pub struct TracedAccess {
    pub object: usize,
    pub action: Action,
    pub offset: Term,
    pub size: u32,
    pub guard: Term,
    /// By the fence that orders the group, and by the one that orders sub-groups.
    pub phases: [Phase; 2],
    pub nest: Nest,
    pub time: Time,
    pub loc: Loc,
}

#[derive(Clone, Copy)]
pub enum Claim {
    /// The term holds.
    Holds(Kind),
    /// The term holds, or else an access misses this variable.
    Within(usize),
    /// The term holds, or else an access goes through a null pointer.
    NotNull,
    /// The term is the same throughout the group.
    Uniform,
    /// The term is the same throughout each sub-group.
    UniformInSubGroup,
    /// The term is the same throughout the group, or else sub-groups go their own ways through a
    /// loop with barriers, which has no model.
    InStep,
    /// The term holds, or else the kernel does this, which has no model.
    Modelled(&'static str),
}

pub struct Obligation {
    pub claim: Claim,
    pub goal: Goal,
    /// The other work-item is at this point too, so what it knows may be used.
    pub in_step: bool,
    pub loc: Loc,
}

/// Any one of the reads, or of the writes, that a work-item has made of an object; or none.
#[derive(Clone, Copy)]
pub struct Pick {
    pub object: usize,
    pub writes: bool,
    /// Variables: whether there is one, and where it was.
    pub happened: Term,
    pub offset: Term,
}

/// An obligation about the accesses so far, which must hold however they are picked.
pub struct History {
    pub obligation: Obligation,
    pub picks: Vec<Pick>,
    pub nest: Nest,
    /// `None` if barriers do not clear the record.
    pub phases: Option<[Phase; FENCES]>,
}

/// Why something is taken to hold without a proof.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Requires,
    Assume,
    LoopEnds,
}

/// That `condition` holds in a work-item for which `path` does.
pub struct Assumption {
    pub reason: Reason,
    pub path: Term,
    pub condition: Term,
    pub nest: Nest,
    pub time: Time,
    pub loc: Loc,
}

#[derive(Clone, Copy)]
pub struct Ids {
    pub local: [Term; 3],
    pub group: [Term; 3],
    pub sub_group: Term,
}

#[derive(Default)]
pub struct Trace {
    pub objects: Vec<Object>,
    pub facts: Vec<Fact>,
    pub guesses: Vec<Guess>,
    pub loops: Vec<Loop>,
    pub barriers: Vec<Barrier>,
    pub accesses: Vec<TracedAccess>,
    pub obligations: Vec<Obligation>,
    pub assumptions: Vec<Assumption>,
    pub histories: Vec<History>,
    /// The value of each scalar parameter, by its position.
    pub arguments: Vec<(usize, Term)>,
    pub ids: Option<Ids>,
}
