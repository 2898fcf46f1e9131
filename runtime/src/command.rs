//! What a command does, cut into tasks that threads may run in any order.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use smallvec::SmallVec;

use crate::check::{Footprint, Trace, Watch};
use crate::memory::Transfer;
use crate::scheduler::{Job, Placement, unpoisoned};
use crate::{Buffer, Context, Error, Launch, Region, launch, profile};

/// The memory that a command may use.
#[derive(Clone, Default)]
pub(crate) struct Holds {
    /// It keeps these alive until it ends.
    pub buffers: SmallVec<[Buffer; 4]>,
    /// It may also follow pointers into any allocation of its context.
    pub is_open: bool,
}

impl Holds {
    pub fn may_use(&self, memory: &Buffer) -> bool {
        self.is_open || self.buffers.iter().any(|held| held.overlaps(memory))
    }
}

impl FromIterator<Buffer> for Holds {
    fn from_iter<I: IntoIterator<Item = Buffer>>(buffers: I) -> Self {
        Self { buffers: buffers.into_iter().collect(), is_open: false }
    }
}

type HostFunction = Box<dyn FnOnce() + Send>;

pub struct Command {
    work: Option<Work>,
    holds: Holds,
    pub(crate) placement: Placement,
}

pub(crate) enum Work {
    Launch(Launch),
    /// Boxed, since a larger command would make each launch dearer to move.
    Transfer(Box<Transfer>),
    /// In check mode, a map or an unmap.
    Mapping(Mapping),
    Host(Mutex<Option<HostFunction>>),
}

#[derive(Clone)]
pub(crate) enum Mapping {
    Map { region: Region, writes: bool },
    Unmap { address: u64 },
}

/// The nanoseconds that all tasks would take on one thread.
#[derive(Clone, Copy, Debug)]
pub enum Cost {
    /// By earlier work of the same kind.
    Measured(u64),
    Guessed(u64),
    Unknown,
}

impl Cost {
    pub fn nanos(self) -> u64 {
        match self {
            Self::Measured(nanos) | Self::Guessed(nanos) => nanos,
            Self::Unknown => u64::MAX,
        }
    }
}

pub struct Size {
    /// At least one.
    pub tasks: u64,
    pub cost: Cost,
}

/// How long a command took.
#[derive(Clone, Copy)]
pub struct Timing {
    pub elapsed: Duration,
    /// Summed over its threads.
    pub work: Duration,
}

impl Command {
    pub(crate) fn new(work: Option<Work>, holds: Holds) -> Self {
        Self { work, holds, placement: Placement::default() }
    }

    /// Only takes its place in the order.
    pub fn nothing() -> Self {
        Self::new(None, Holds::default())
    }

    /// A map, which only check mode has work for. It takes a map for writing to write all of it.
    pub fn map(context: &Context, region: &Region, writes: bool) -> Self {
        let work = || Work::Mapping(Mapping::Map { region: region.clone(), writes });
        Self::new(context.settings().check.then(work), Holds::default())
    }

    pub fn unmap(context: &Context, address: usize) -> Self {
        let work = Work::Mapping(Mapping::Unmap { address: address as u64 });
        Self::new(context.settings().check.then_some(work), Holds::default())
    }

    /// With `after_all`, it follows every earlier command of an out-of-order queue too.
    pub fn marker(after_all: bool) -> Self {
        Self { placement: Placement { after_all, before_all: false }, ..Self::nothing() }
    }

    /// A marker that every later command follows.
    pub fn barrier(after_all: bool) -> Self {
        Self { placement: Placement { after_all, before_all: true }, ..Self::nothing() }
    }

    /// # Panics
    /// If the regions differ in extent.
    pub fn copy(from: Region, to: Region) -> Self {
        let transfer = Transfer::copy(&from, &to);
        Self::new(
            transfer.map(|it| Work::Transfer(Box::new(it))),
            from.owner.into_iter().chain(to.owner).collect(),
        )
    }

    /// # Panics
    /// Unless the pattern's size is a power of two up to 128 that divides a row.
    pub fn fill(to: Region, pattern: &[u8]) -> Self {
        let work = Work::Transfer(Box::new(Transfer::fill(&to, pattern)));
        Self::new(Some(work), to.owner.into_iter().collect())
    }

    /// Calls a function on the host, with `buffers` kept alive.
    pub fn call(function: impl FnOnce() + Send + 'static, buffers: Vec<Buffer>) -> Self {
        buffers.iter().for_each(Buffer::assume_defined);
        let work = Work::Host(Mutex::new(Some(Box::new(function))));
        Self::new(Some(work), buffers.into_iter().collect())
    }

    /// Notes that it may reach these allocations through pointers in memory.
    pub fn may_reach(&mut self, allocations: impl IntoIterator<Item = Buffer>) {
        self.holds.buffers.extend(allocations);
    }

    /// The same for every allocation.
    pub fn may_reach_all(&mut self) {
        self.holds.is_open = true;
    }

    /// A command that does the same, made with less work than this one was.
    ///
    /// # Panics
    /// If it is a [call](Self::call), which can be made only once.
    pub fn repeat(&self, context: &Context) -> Result<Self, Error> {
        let work = match &self.work {
            None => None,
            Some(Work::Launch(launch)) => Some(Work::Launch(launch.repeat(context.settings())?)),
            Some(Work::Transfer(transfer)) => Some(Work::Transfer(transfer.clone())),
            Some(Work::Mapping(mapping)) => Some(Work::Mapping(mapping.clone())),
            Some(Work::Host(_)) => panic!("a call cannot be repeated"),
        };
        Ok(Self { work, holds: self.holds.clone(), placement: self.placement })
    }

    pub(crate) fn into_job(self, context: &Arc<Context>, threads: usize) -> Option<Arc<Job>> {
        let work =
            self.work.filter(|work| !matches!(work, Work::Transfer(it) if it.tasks() == 0))?;
        Some(Arc::new(Job::new(work, self.holds, context.clone(), threads)))
    }
}

impl Work {
    /// As far as it is known before the start.
    pub fn cost(&self) -> Cost {
        match self {
            Self::Launch(launch) => launch.cost(),
            Self::Transfer(transfer) => Cost::Measured(transfer.cost()),
            Self::Mapping(_) | Self::Host(_) => Cost::Unknown,
        }
    }

    /// To be called once, before the first task runs.
    pub fn start(&self) -> Size {
        match self {
            Self::Launch(launch) => launch.start(),
            Self::Transfer(transfer) => Size { tasks: transfer.tasks(), cost: self.cost() },
            Self::Mapping(_) | Self::Host(_) => Size { tasks: 1, cost: self.cost() },
        }
    }

    /// Runs ranges of tasks for as long as `chunks` gives any. An error is a line for the user.
    pub fn run(
        &self,
        context: &Context,
        chunks: &mut dyn Iterator<Item = Range<u64>>,
    ) -> Result<(), String> {
        match self {
            Self::Launch(launch) => return launch::run(launch, context, chunks),
            Self::Transfer(transfer) => chunks.for_each(|tasks| transfer.run(tasks)),
            Self::Mapping(Mapping::Map { region, writes: true }) => {
                chunks.for_each(|_| region.assume_defined())
            }
            Self::Mapping(_) => chunks.for_each(drop),
            Self::Host(function) => {
                let function = chunks.next().and_then(|_| unpoisoned(function.lock()).take());
                function.into_iter().for_each(|function| function());
            }
        }
        Ok(())
    }

    /// `trace` is the command's in check mode.
    pub fn finished(&self, timing: Timing, holds: &Holds, trace: Option<&Trace>) {
        let mut footprints = Vec::new();
        match self {
            Self::Launch(launch) => footprints = launch.finished(timing),
            Self::Transfer(transfer) => {
                profile::add(timing.elapsed, || transfer.event(&holds.buffers))
            }
            Self::Host(_) | Self::Mapping(_) => {}
        }
        if let Some(trace) = trace {
            trace.has_run(self.watch(footprints, holds));
        }
    }

    fn watch(&self, of_launch: Vec<Footprint>, holds: &Holds) -> Watch {
        match self {
            Self::Launch(_) | Self::Host(_) => Watch { footprints: of_launch, ..Watch::default() },
            Self::Transfer(transfer) => {
                Watch { footprints: transfer.footprints(&holds.buffers), ..Watch::default() }
            }
            Self::Mapping(Mapping::Map { region, writes }) => {
                let footprints = Vec::from_iter(region.footprint(*writes, "a map"));
                Watch { footprints, maps: true, unmaps: None }
            }
            &Self::Mapping(Mapping::Unmap { address }) => {
                Watch { unmaps: Some(address), ..Watch::default() }
            }
        }
    }
}
