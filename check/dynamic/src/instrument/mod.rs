//! Instruments a kernel for check mode.
//!
//! The kernel is [flattened](flatten) but not optimized, so every access of the source is still
//! there. Each then asks a [hook](Hooks) for the address to use, which is a harmless one if the
//! access is bad. A [shortcut] in line settles the common cases. Two kinds of shadow value go along
//! with the kernel's own:
//!
//! - A pointer has a *tag*: the number of the object that it was derived from, above
//!   [`TAG_SHIFT`], and that object's address. Object 0 is unknown.
//! - A value has a mask of its undefined bits, and an *origin*: the [`Site`] that they came from,
//!   shifted left by [`ORIGIN_SHIFT`].
//!
//! The result is right only if one thread runs it, one work-item at a time.

mod annotations;
mod barrier;
mod calls;
mod copies;
mod flatten;
mod guesses;
mod images;
mod inventory;
mod iterations;
mod memory;
mod pass;
mod probes;
mod scopes;
mod shortcut;
mod sub_group;
mod trips;
mod undefined;

use heddle_ir::{
    Annotation, GlobalId, Kernel, Loc, MemoryScope, Module, Param, ParamKind, Space, SubGroupOp,
    TypeQualifiers, Value,
};
use heddle_opt::limits::Error;

pub use self::calls::CallStacks;
use self::probes::Probe;
use crate::layout;

pub const TAG_SHIFT: u32 = 48;
pub const ORIGIN_SHIFT: u32 = 32;
const HASH_FACTOR: i64 = 0x517c_c1b7_2722_0a95;
const EXTRA_ARGUMENTS: [Space; 3] = [Space::Global, Space::Constant, Space::Local];

/// The addresses of C functions. Each takes the state, and then the `u64` listed here. A `site`
/// may have an origin added to it.
///
/// Those that check an access give the address to use, and leave the undefined bits of what is
/// read in the state.
pub struct Hooks {
    /// (linear group id, linear local id): a work-item starts.
    pub start: u64,
    /// (site, [fences](layout::SCOPE_SHIFT), a hash of the iterations of the loops around): it reaches a barrier, or
    /// with site 0 its end.
    pub arrive: u64,
    /// (linear local id): it goes on after a barrier.
    pub resume: u64,
    /// (linear local id): it goes on after a `yield`.
    pub turn: u64,
    /// (site, two operands with their undefined bits above them, an origin): it reaches a
    /// [meeting](Role::Meeting). A barrier's operand is its fences.
    pub offer: u64,
    /// (linear local id): tells whether its meeting is over, and then leaves the result in the state.
    pub poll: u64,
    /// (site, how many trips before this one were idle too): tells whether to give the loop up.
    pub idle: u64,
    /// (tag, address, `memory_order`, whether it wrote): an atomic is over.
    pub synchronize: u64,
    /// (flags, `memory_order`, `memory_scope`): it passes a fence.
    pub fence: u64,
    /// (site, event, a hash of the other arguments): its share of an asynchronous copy starts. Gives
    /// the event.
    pub begin_copy: u64,
    /// (site).
    pub end_copy: u64,
    /// (site, event).
    pub await_copy: u64,
    /// (site, descriptor, [what it does](layout::pixel), x with y above it, z): it accesses an image.
    pub pixel: u64,
    /// (site, tag, address, index, length): the index is outside its row or member.
    pub stray_index: u64,
    /// (tag): a private variable comes to life, or a local one gives its address.
    pub declare: u64,
    /// (site, tag, address), for 1, 2, 4 and 8 bytes.
    pub load: [u64; 4],
    /// (site, tag, address, value, its undefined bits), for the same sizes.
    pub store: [u64; 4],
    /// (site, tag, address, the undefined bits of the operands, the first operand), for 4 and 8 bytes.
    pub atomic: [u64; 2],
    /// (address, pointer, tag): a pointer is stored.
    pub remember: u64,
    /// (address, pointer): gives the tag of a pointer that was loaded.
    pub recall: u64,
    /// (site): the work-item reaches one of the other sites.
    pub reach: u64,
    /// (site, tag, address): as `load`, for an annotation.
    pub peek: u64,
    /// (index, value): offers a value to the work-item's partners.
    pub publish: u64,
    /// (1 for the first, or 0): turns to another partner, and gives 0 if none is left.
    pub partner: u64,
    /// (index): gives what the partner has published.
    pub other: u64,
    pub places: layout::Places,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backing {
    Unknown,
    Argument(usize),
    Variable(GlobalId),
    /// It is followed by as many bytes, which are free for its shadow.
    Private,
}

/// Memory that a pointer may be derived from.
#[derive(Clone, Debug)]
pub struct Object {
    /// Empty for a temporary.
    pub name: String,
    pub space: Space,
    pub backing: Backing,
    /// Zero where only the launch knows it.
    pub size: u64,
    /// Whether it belongs to the built-in library.
    pub hidden: bool,
    /// Whether the kernel might write it.
    pub written: bool,
    /// Every access starts and ends at a multiple of this many bytes.
    pub granule: u8,
    /// Whether a scope narrower than all who see it may bear on its accesses: that of an atomic, or
    /// of a barrier that orders less than the group.
    pub scoped: bool,
}

impl Object {
    /// Whether its own accesses call for a history. Those of an object that overlaps it may too.
    pub fn may_race(&self) -> bool {
        self.written && matches!(self.space, Space::Local | Space::Global)
    }

    /// Whether some of its bits may be undefined.
    fn has_definedness(&self) -> bool {
        let is_buffer = matches!(self.backing, Backing::Argument(_)) && self.size == 0;
        is_buffer || matches!(self.space, Space::Private | Space::Local)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    None,
    Read,
    Write,
    /// A write of bytes that may be padding.
    Copy,
    AtomicRead,
    AtomicWrite,
    AtomicUpdate,
    /// A compare-and-swap, which only reads if it fails.
    AtomicSwap,
    Barrier,
    /// The members of a sub-group meet, for a function or at the end of a trip. Those at the
    /// earliest step go on first.
    Meeting {
        op: Option<SubGroupOp>,
        step: u32,
    },
    /// The end of a trip.
    Loop,
    /// Of a library function that has a probe.
    Call,
    Subscript,
    /// That of a private variable that is kept in registers.
    Declaration(Box<str>),
    /// Reached if the condition is undefined.
    Branch,
    /// Reached if the address of an access is undefined.
    Address,
    /// An annotation starts.
    Statement,
    /// It needs something that a run cannot tell.
    Unknowable,
    /// Reached if it does not hold.
    Failure(Annotation),
}

impl Role {
    /// Of an access.
    fn writes(&self) -> bool {
        !matches!(self, Self::Read | Self::AtomicRead)
    }
}

/// A place in the kernel that a hook is told of.
#[derive(Clone, Debug)]
pub struct Site {
    pub role: Role,
    pub loc: Loc,
    /// The rest describes an access, in bytes.
    pub size: u8,
    /// The access is this far into a vector or struct, which must be aligned to `align`.
    pub lead: u16,
    pub align: u16,
    /// The step of the source's index.
    pub element: u32,
    /// That of an atomic.
    pub scope: MemoryScope,
}

impl Site {
    fn new(role: Role, loc: Loc) -> Self {
        Self { role, loc, size: 0, lead: 0, align: 1, element: 1, scope: MemoryScope::Unstated }
    }
}

pub struct Instrumented {
    /// It has the variables of the original, and one kernel. That takes three more arguments: the
    /// state, a [`layout::Window`] for each object, and some local memory, which keeps the
    /// work-items of a group together.
    pub module: Module,
    pub objects: Vec<Object>,
    /// The first stands for no site.
    pub sites: Vec<Site>,
    pub stacks: CallStacks,
    pub has_async_copies: bool,
}

pub fn run(module: &Module, kernel: &Kernel, hooks: &Hooks) -> Result<Instrumented, Error> {
    let mut sites = vec![Site::new(Role::None, Loc::NONE)];
    let mut stacks = CallStacks::new(module);
    let mut func = flatten::run(module, kernel.function, &mut sites, &mut stacks)?;
    guesses::make_atomic(&mut func);
    images::add_probes(&mut func, module, kernel);
    annotations::pair_up(&mut func);
    let counters = iterations::count(&mut func);
    let sub_groups = module.sub_group_use(&func);
    let trips = trips::Trips::prepare(&mut func, sub_groups);
    let scopes = scopes::Scopes::take(&mut func);
    let inventory = inventory::Inventory::new(module, kernel, &func, scopes);
    if inventory.objects.len() >> (u64::BITS - TAG_SHIFT) != 0 {
        return Err(Error::InlinedSize);
    }
    let is_copy =
        |value: Value| matches!(Probe::of(&func, value), Some(Probe::BeginCopy | Probe::AwaitCopy));
    let has_async_copies = func.values.keys().any(is_copy);
    let survey = pass::Survey { inventory, counters, trips, sub_groups, has_async_copies };
    let objects = pass::run(&mut func, survey, hooks, &mut sites);
    heddle_opt::scalar::check(&func, "after instrumenting");

    let mut module = module.clone();
    stacks.add_positions(&mut module);
    let mut kernel = Kernel { function: module.functions.push(func), ..kernel.clone() };
    kernel.params.extend(EXTRA_ARGUMENTS.map(|space| Param {
        name: String::new(),
        type_name: String::new(),
        kind: ParamKind::Pointer(space),
        qualifiers: TypeQualifiers::default(),
    }));
    module.kernels = vec![kernel];
    Ok(Instrumented { module, objects, sites, stacks, has_async_copies })
}
