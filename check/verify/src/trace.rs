//! What the symbolic run of one work-item leaves behind.

use std::ops::Range;

use heddle_ir::{Loc, MemoryScope, Space};
use heddle_report::Kind;

use crate::Launch;
use crate::term::{Binary, Scope, SymbolData, Term, Terms};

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
    /// An asynchronous copy's, at the time when this work-item starts it.
    Copy {
        writes: bool,
    },
}

impl Action {
    pub fn writes(self) -> bool {
        matches!(
            self,
            Self::Write(_) | Self::Atomic { writes: true, .. } | Self::Copy { writes: true }
        )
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
    /// The same, or else work-items differ in an asynchronous copy or in a wait.
    SameCopy,
    /// The term holds, or else copies are misused as this says.
    OfCopies(&'static str),
    /// The term holds, or else an access meets the copy from that place, which is under way.
    ClearOfCopy { object: usize, copy: Loc },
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
    /// That of this work-item's group. The last of a dimension may be smaller than the others.
    pub group_size: [Term; 3],
    /// That the launch has a work-item with these ids.
    pub exists: Term,
}

impl Ids {
    pub fn new(terms: &mut Terms, launch: Launch, sub_group_size: u8) -> Self {
        let mut id = |scope: Scope, size: u64| {
            let symbol = terms.declare(SymbolData { scope, most: Some(size - 1), is_id: true });
            if size == 1 { terms.constant(64, 0) } else { terms.apply(symbol, 64, &[]) }
        };
        let local = launch.local_size.map(|size| id(Scope::Item, size));
        let group = launch.num_groups.map(|size| id(Scope::Group, size));
        let group_size: [Term; 3] = std::array::from_fn(|dim| {
            let (usual, last) = (launch.local_size[dim], launch.num_groups[dim] - 1);
            let numbers = [usual, last, launch.global_size[dim] - last * usual];
            let [usual, last, rest] = numbers.map(|number| terms.constant(64, number));
            let is_last = terms.equal(group[dim], last);
            terms.ite(is_last, rest, usual)
        });
        let within = [0, 1, 2].map(|dim| terms.less(local[dim], group_size[dim], false));
        let mut linear = local[2];
        for dim in [1, 0] {
            let before = terms.binary(Binary::Mul, linear, group_size[dim]);
            linear = terms.add(before, local[dim]);
        }
        let sub_group = terms.binary_imm(Binary::UDiv, linear, sub_group_size.into());
        Self { local, group, sub_group, group_size, exists: terms.and(&within) }
    }
}

/// An atomic addition, which hands out `amount` numbers from `result` on.
pub struct Ticket {
    /// An index into [`Trace::accesses`].
    pub access: usize,
    pub amount: Term,
    pub result: Term,
}

#[derive(Default)]
pub struct Trace {
    pub objects: Vec<Object>,
    pub facts: Vec<Fact>,
    pub guesses: Vec<Guess>,
    pub loops: Vec<Loop>,
    pub barriers: Vec<Barrier>,
    pub accesses: Vec<TracedAccess>,
    pub tickets: Vec<Ticket>,
    pub obligations: Vec<Obligation>,
    pub assumptions: Vec<Assumption>,
    pub histories: Vec<History>,
    /// The value of each scalar parameter, by its position.
    pub arguments: Vec<(usize, Term)>,
    pub ids: Option<Ids>,
    /// The kernel has asked about sub-groups.
    pub knows_sub_groups: bool,
}
