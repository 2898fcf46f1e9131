//! Check mode: finds races, bad accesses and uninitialized data while a kernel runs. Internal to
//! Heddle: nothing here is a stable interface.
//!
//! `instrument` makes a [`Checked`] kernel, which is compiled like any other. A [`CheckedLaunch`]
//! holds the `shadow` state that its code reads and writes. `layout` is what the two agree on.

mod instrument;
mod layout;
mod shadow;

use std::ops::Range;
use std::sync::Arc;

use heddle_compiler::{CompileError, Kernel};
use heddle_report::{Event, Finding};
use instrument::{CallStacks, Instrumented, Object, Role, Site};
pub use shadow::{Advise, CheckedLaunch, Definedness};

/// An instrumented kernel. It must run with one lane, and all its work-items on one thread.
pub struct Checked {
    /// It shares the variables of the original.
    pub kernel: Kernel,
    objects: Vec<Object>,
    sites: Vec<Site>,
    stacks: CallStacks,
    has_async_copies: bool,
    /// It has functions of sub-groups.
    keeps_step: bool,
}

impl Checked {
    pub fn new(original: &Kernel) -> Result<Self, CompileError> {
        let Instrumented { module, objects, sites, stacks, has_async_copies } =
            instrument::run(original.annotated_module(), original.info(), &shadow::hooks::table())?;
        let keeps_step = sites.iter().any(|site| matches!(site.role, Role::Meeting { .. }));
        Ok(Self {
            kernel: Kernel::only_one_of(module)?,
            objects,
            sites,
            stacks,
            has_async_copies,
            keeps_step,
        })
    }
}

/// The memory that an argument points to.
pub enum Pointee {
    /// It is no pointer.
    None,
    Local {
        size: u64,
    },
    Buffer {
        address: u64,
        size: u64,
        tracking: Tracking,
    },
    /// Shared virtual memory. A pointer from the host's own allocator has no known allocation.
    Shared {
        address: u64,
        allocation: Option<Range<u64>>,
    },
}

/// What check mode knows about a buffer beyond its place.
#[derive(Clone, Default)]
pub struct Tracking {
    pub read_only: bool,
    pub write_only: bool,
    /// `None` if all its bytes count as defined.
    pub definedness: Option<Arc<Definedness>>,
}

/// The bytes that a launch has read, or written, through one argument. Atomics are left out.
pub struct Footprint {
    pub argument: usize,
    pub writes: bool,
    /// Of addresses, in order and apart.
    pub ranges: Vec<Range<u64>>,
    /// The first such access.
    pub first: Event,
}

/// What a launch takes from the process around it.
pub struct Host {
    /// Whether racing writes of one value are a finding too.
    pub same_values: bool,
    pub sink: Box<dyn Sink>,
    pub advise: Advise,
}

/// Takes the findings of a launch.
pub trait Sink {
    /// At the first time. Tells whether the finding is new to the user.
    fn found(&self, finding: &Finding) -> bool;

    /// At the launch's end, with its count and with what `found` has told.
    fn counted(&self, finding: Finding, was_new: bool);
}
