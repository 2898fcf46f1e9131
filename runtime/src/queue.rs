//! Command queues.

use std::sync::Arc;

use crate::check::{Placed, Trace};
use crate::scheduler::{self, Awaited, Job, Order, Placement};
use crate::{Buffer, Command, Context, Error, Event, Failure, Region, device};

#[derive(Clone, Copy, Debug, Default)]
pub struct QueueOptions {
    pub out_of_order: bool,
    pub profiling: bool,
    /// The most threads that share one command, for a sub-device.
    pub threads: Option<usize>,
}

/// Commands run whether or not anyone waits, and also after the queue is dropped.
pub struct Queue {
    context: Arc<Context>,
    order: Arc<Order>,
    threads: usize,
}

impl Queue {
    pub fn new(context: &Arc<Context>, options: QueueOptions) -> Self {
        let queue = Self::for_one_wait(context, options);
        context.commands.as_ref().inspect(|commands| commands.add_queue(queue.key()));
        queue
    }

    /// One whose commands the driver itself enqueues and waits for, so that they race with none.
    pub fn for_one_wait(context: &Arc<Context>, options: QueueOptions) -> Self {
        let limits = [options.threads, context.settings().threads];
        let threads = limits.into_iter().flatten().fold(device::threads(), usize::min).max(1);
        let awaited = Awaited::new(&context.callbacks);
        let order = Arc::new(Order::new(!options.out_of_order, options.profiling, awaited));
        Self { context: context.clone(), order, threads }
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// The most threads that share one command.
    pub fn threads(&self) -> usize {
        self.threads
    }

    pub fn options(&self) -> QueueOptions {
        let (out_of_order, profiling) = (!self.order.in_order(), self.order.profiling());
        QueueOptions { out_of_order, profiling, threads: Some(self.threads) }
    }

    /// A change of order first waits for the commands so far.
    pub fn set_modes(&self, out_of_order: bool, profiling: bool) {
        if out_of_order == self.order.in_order() {
            self.wait_for_all();
        }
        self.order.set_modes(!out_of_order, profiling);
    }

    /// If an event of `after` fails, the command does not run and fails too.
    pub fn enqueue(&self, command: Command, after: &[Event]) -> Result<Event, Error> {
        self.submit(command, after, false)
    }

    /// Enqueues commands that run one after another, and together take the place of one. Gives the
    /// events of the first and of the last.
    pub fn enqueue_chain(
        &self,
        commands: Vec<Command>,
        after: &[Event],
    ) -> Result<[Event; 2], Error> {
        let jobs = commands.into_iter().filter_map(|it| it.into_job(&self.context, self.threads));
        let jobs: Vec<Arc<Job>> = jobs.collect();
        let trace = self.trace_chain(&jobs, after);
        let [first, last] = scheduler::submit_chain(&self.order, jobs, after)?;
        last.attach(trace);
        Ok([first, last])
    }

    /// Enqueues a command and waits for it to end, well or not.
    pub fn enqueue_and_wait(&self, command: Command, after: &[Event]) -> Result<Event, Error> {
        let event = self.submit(command, after, true)?;
        scheduler::wait(&event.0);
        Ok(event)
    }

    /// Enqueues a command and waits for it to succeed.
    pub fn run(&self, command: Command) -> Result<(), Error> {
        Ok(self.submit(command, &[], true)?.wait()?)
    }

    fn submit(&self, command: Command, after: &[Event], waits: bool) -> Result<Event, Error> {
        let placement = command.placement;
        let job = command.into_job(&self.context, self.threads);
        let trace = self.trace(job.as_deref(), placement, after.iter().filter_map(Event::trace));
        let event = Event(scheduler::submit(&self.order, job, placement, after, waits)?);
        event.attach(trace);
        Ok(event)
    }

    /// In check mode, enters a command that is about to be submitted.
    fn trace<'a>(
        &self,
        job: Option<&Job>,
        placement: Placement,
        after: impl Iterator<Item = &'a Trace>,
    ) -> Option<Trace> {
        let commands = self.context.commands.as_ref()?;
        let placed = Placed { queue: self.key(), in_order: self.order.in_order(), placement };
        let trace = commands.enqueue(placed, after, job.is_some());
        job.inspect(|job| _ = job.trace.set(trace.clone()));
        Some(trace)
    }

    /// Gives the trace of the last.
    fn trace_chain(&self, jobs: &[Arc<Job>], after: &[Event]) -> Option<Trace> {
        let mut last =
            self.trace(None, Placement::default(), after.iter().filter_map(Event::trace))?;
        for job in jobs {
            last = self.trace(Some(job), Placement::default(), std::iter::once(&last))?;
        }
        Some(last)
    }

    /// Tells it from the other live queues.
    fn key(&self) -> usize {
        Arc::as_ptr(&self.order).addr()
    }

    fn wait_for_all(&self) {
        scheduler::finish(&self.order);
        self.context.commands.as_ref().inspect(|commands| commands.finish_queue(self.key()));
    }

    /// Starts commands now that would otherwise be left to the next wait for a moment.
    pub fn flush(&self) {
        scheduler::lock().call_workers_now();
    }

    /// Waits for every command so far. Fails if one faulted and no event has shown that yet.
    pub fn finish(&self) -> Result<(), Failure> {
        self.wait_for_all();
        self.order.awaited.wait();
        if self.order.take_fault() { Err(Failure::FAULT) } else { Ok(()) }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.context.commands.as_ref().inspect(|commands| commands.release_queue(self.key()));
    }
}

#[allow(unsafe_code)]
impl Queue {
    /// Copies from the buffer at `offset`, and waits.
    pub fn read(&self, buffer: &Buffer, offset: usize, to: &mut [u8]) -> Result<(), Error> {
        // SAFETY: the borrow outlasts the command.
        let host = unsafe { Region::host(to.as_mut_ptr(), to.len()) };
        self.run(Command::copy(buffer.region(offset, to.len())?, host))
    }

    /// Copies to the buffer at `offset`, and waits.
    pub fn write(&self, buffer: &Buffer, offset: usize, from: &[u8]) -> Result<(), Error> {
        // SAFETY: the borrow outlasts the command, which only reads it.
        let host = unsafe { Region::host(from.as_ptr().cast_mut(), from.len()) };
        self.run(Command::copy(host, buffer.region(offset, from.len())?))
    }
}
