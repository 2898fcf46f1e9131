//! What a command does, cut into tasks that threads may run in any order.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use smallvec::SmallVec;

use crate::memory::Transfer;
use crate::scheduler::{Job, Placement, unpoisoned};
use crate::{Buffer, Context, Launch, Region, launch};

/// The memory that a command keeps alive until it ends.
pub(crate) type Holds = SmallVec<[Buffer; 4]>;

type HostFunction = Box<dyn FnOnce() + Send>;

pub struct Command {
    work: Option<Work>,
    holds: Holds,
    pub(crate) placement: Placement,
}

pub(crate) enum Work {
    Launch(Launch),
    Transfer(Transfer),
    Host(Mutex<Option<HostFunction>>),
}

impl Command {
    pub(crate) fn new(work: Option<Work>, holds: Holds) -> Self {
        Self { work, holds, placement: Placement::default() }
    }

    /// Only takes its place in the order, as a map does where host and device share memory.
    pub fn nothing() -> Self {
        Self::new(None, Holds::new())
    }

    /// A map for writing. Check mode takes all of it to be written.
    pub fn lend(region: &Region) -> Self {
        let tracked = region.definedness().map(|_| region.clone());
        tracked.map_or_else(Self::nothing, |it| Self::call(move || it.assume_defined(), Vec::new()))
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
        Self::new(transfer.map(Work::Transfer), from.owner.into_iter().chain(to.owner).collect())
    }

    /// # Panics
    /// Unless the pattern's size is a power of two up to 128 that divides a row.
    pub fn fill(to: Region, pattern: &[u8]) -> Self {
        let work = Work::Transfer(Transfer::fill(&to, pattern));
        Self::new(Some(work), to.owner.into_iter().collect())
    }

    /// Calls a function on the host, with `buffers` kept alive.
    pub fn call(function: impl FnOnce() + Send + 'static, buffers: Vec<Buffer>) -> Self {
        buffers.iter().for_each(Buffer::assume_defined);
        Self::new(Some(Work::Host(Mutex::new(Some(Box::new(function))))), buffers.into())
    }

    pub(crate) fn into_job(self, context: &Arc<Context>, threads: usize) -> Option<Arc<Job>> {
        let work = self.work.filter(|work| work.tasks() > 0)?;
        Some(Arc::new(Job::new(work, self.holds, context.clone(), threads)))
    }
}

impl Work {
    pub fn tasks(&self) -> u64 {
        match self {
            Self::Launch(launch) => launch.tasks(),
            Self::Transfer(transfer) => transfer.tasks(),
            Self::Host(_) => 1,
        }
    }

    /// The estimated nanoseconds for all tasks.
    pub fn cost(&self) -> Option<u64> {
        match self {
            Self::Launch(launch) => launch.cost_hint(),
            Self::Transfer(transfer) => Some(transfer.cost()),
            Self::Host(_) => None,
        }
    }

    /// Runs ranges of tasks for as long as `chunks` gives any. An error is a line for the user.
    pub fn run(
        &self,
        context: &Context,
        chunks: &mut dyn Iterator<Item = Range<u64>>,
    ) -> Result<(), String> {
        match self {
            Self::Launch(launch) => return launch::run(launch, context.settings(), chunks),
            Self::Transfer(transfer) => chunks.for_each(|tasks| transfer.run(tasks)),
            Self::Host(function) => {
                let function = chunks.next().and_then(|_| unpoisoned(function.lock()).take());
                function.into_iter().for_each(|function| function());
            }
        }
        Ok(())
    }

    pub fn finished(&self, elapsed: Duration) {
        if let Self::Launch(launch) = self {
            launch.finished(elapsed);
        }
    }
}
