//! From a kernel and the facts of a launch to a function that runs a box of work-items.
//!
//! The steps: bind the facts and inline; optimize; split at barriers into regions; for each region
//! choose a plan, vectorize, and wrap it in loops over the work-items; clean up the whole.

pub mod bind;
pub mod bounds;
mod callees;
mod cost;
pub mod explain;
mod facts;
mod group;
mod inline;
pub mod item;
mod keep;
mod plan;
pub mod prefetch;
pub mod prepare;
pub mod private;
pub mod regions;
mod sweep;
mod turns;
mod unswitch;
pub mod waits;

pub use facts::{ArgumentFact, BlockLayout, Facts};
use heddle_ir::{FuncId, Function, Kernel, Module, PrimaryMap};
pub use keep::Kept;
pub use plan::{Candidate, Decision, Loops, Machine, Order, Plan, Request, Site};

/// Limits on what one kernel may need.
pub(crate) const MAX_INLINED_SIZE: usize = 2_000_000;
const MAX_ARENA: u64 = 1 << 30;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the kernel passes the limit of {MAX_INLINED_SIZE} operations once calls are inlined")]
    InlinedSize,
    #[error("a work-group's local and private memory passes the limit of {MAX_ARENA} bytes")]
    Memory,
}

/// What the three coordinates of a box count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Geometry {
    /// Work-groups.
    Groups,
    /// Work-items without the global offset, in the plan's order. A box starts on a tile's corner,
    /// and ends on one or at the edge of the range. This serves kernels in which the work-items of
    /// a group share nothing.
    Items(Plan),
}

pub struct Compiled {
    pub functions: PrimaryMap<FuncId, Function>,
    /// Takes the addresses of the launch block, of the arena, and of a box that is not empty: its
    /// start and end in each dimension, as six `u64`.
    pub entry: FuncId,
    pub summary: Summary,
}

#[derive(Clone, Debug)]
pub struct Summary {
    /// The one of the request that the code is for.
    pub machine: Machine,
    pub geometry: Geometry,
    /// The start of the arena is taken. `local` arguments go after it, and each of them and the end
    /// needs a [margin](crate::vectorize::MARGIN) before it.
    pub arena_bytes: u64,
    /// False if the code is right for any local size that divides the global size.
    pub uses_local_size: bool,
    /// One for each loop over work-items.
    pub decisions: Vec<Decision>,
    pub regions: usize,
    pub kept: Kept,
}

/// `addresses` are those of the module's variables outside local memory.
pub fn compile(
    module: &Module,
    kernel: &Kernel,
    addresses: &[u64],
    facts: &Facts,
    request: &Request,
) -> Result<Compiled, Error> {
    compile_observed(module, kernel, addresses, facts, request, &mut |_, _, _, _| {})
}

/// Is shown each loop over work-items: its region, the machine, its plan, and the code for one tile.
type Observer<'a> = &'a mut dyn FnMut(&mut prepare::Preparer, Machine, &Decision, &Function);

fn compile_observed(
    module: &Module,
    kernel: &Kernel,
    addresses: &[u64],
    facts: &Facts,
    request: &Request,
    observe: Observer,
) -> Result<Compiled, Error> {
    let (mut bound, mut callees) = bind::run(module, kernel, addresses, facts, request)?;
    let request = &Request { machine: bound.machine, ..request.clone() };
    let split = regions::split(&mut bound);
    let compiled = group::assemble(bound, split, &mut callees, request, observe);
    if compiled.summary.arena_bytes > MAX_ARENA { Err(Error::Memory) } else { Ok(compiled) }
}

/// Runs a step that recurses once for each level of calls.
pub(crate) fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(512 << 10, 8 << 20, step)
}
