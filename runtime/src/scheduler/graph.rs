//! The commands and user events that have not ended, and which waits for which.
//!
//! A command ends only after all that it waits for, also when one of those fails. It then fails
//! without running, and so do the commands that wait for it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use smallvec::SmallVec;

use super::callbacks::{Awaited, Callback};
use super::{Job, Runnable, State, unpoisoned};
use crate::event::{EventState, Owner};
use crate::{Event, Failure, Status};

/// An empty graph gives back the memory of more nodes than this.
const KEPT_NODES: usize = 1 << 14;

/// Names a node for ever, though its slot is reused.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Key {
    slot: usize,
    /// Rises with each new node.
    pub serial: u64,
}

/// How a command stands to the others of an out-of-order queue.
#[derive(Clone, Copy, Default)]
pub(crate) struct Placement {
    pub after_all: bool,
    pub before_all: bool,
}

/// The scheduler's side of a queue.
pub(crate) struct Order {
    in_order: AtomicBool,
    profiling: AtomicBool,
    /// A command faulted, and the host has not seen a failure since. Until it does, an in-order
    /// queue cancels new commands, so that a read after a failed kernel fails whatever the timing.
    unseen_fault: AtomicBool,
    /// Locked only under the scheduler's lock.
    tail: Mutex<Tail>,
    pub awaited: Awaited,
}

/// Every unfinished command of a queue is one of these, or one of these waits for it.
#[derive(Default)]
struct Tail {
    barrier: Option<Key>,
    loose: Vec<Key>,
}

impl Order {
    pub fn new(in_order: bool, profiling: bool, awaited: Awaited) -> Self {
        let [in_order, profiling, unseen_fault] = [in_order, profiling, false].map(AtomicBool::new);
        Self { in_order, profiling, unseen_fault, tail: Mutex::default(), awaited }
    }

    pub fn in_order(&self) -> bool {
        self.in_order.load(Ordering::Relaxed)
    }

    pub fn profiling(&self) -> bool {
        self.profiling.load(Ordering::Relaxed)
    }

    pub fn set_modes(&self, in_order: bool, profiling: bool) {
        self.in_order.store(in_order, Ordering::Relaxed);
        self.profiling.store(profiling, Ordering::Relaxed);
    }

    pub(super) fn id(self: &Arc<Self>) -> usize {
        Arc::as_ptr(self).addr()
    }

    pub fn take_fault(&self) -> bool {
        self.unseen_fault.load(Ordering::Relaxed)
            && self.unseen_fault.swap(false, Ordering::Relaxed)
    }
}

struct Node {
    event: Arc<EventState>,
    job: Option<Arc<Job>>,
    /// How many nodes it still waits for.
    blockers: usize,
    cancelled: bool,
    dependents: SmallVec<[usize; 2]>,
    callbacks: Vec<(Status, Callback)>,
    sleepers: usize,
}

#[derive(Default)]
pub(super) struct Graph {
    slots: Vec<Option<Node>>,
    free: Vec<usize>,
    serial: u64,
}

impl Graph {
    pub fn last_serial(&self) -> u64 {
        self.serial
    }

    pub fn forget_sleepers(&mut self) {
        self.slots.iter_mut().flatten().for_each(|node| node.sleepers = 0);
    }

    fn get(&mut self, key: Key) -> Option<&mut Node> {
        self.slots.get_mut(key.slot)?.as_mut().filter(|node| node.event.key == key)
    }

    fn at(&mut self, slot: usize) -> &mut Node {
        self.slots[slot].as_mut().expect("the node has not ended")
    }

    fn insert(&mut self, owner: Owner, job: Option<Arc<Job>>) -> Arc<EventState> {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.serial += 1;
        let event = Arc::new(EventState::new(Key { slot, serial: self.serial }, owner));
        self.slots[slot] = Some(Node {
            event: event.clone(),
            job,
            blockers: 0,
            cancelled: false,
            dependents: SmallVec::new(),
            callbacks: Vec::new(),
            sleepers: 0,
        });
        event
    }

    fn remove(&mut self, slot: usize) -> Node {
        let node = self.slots[slot].take().expect("the node has not ended");
        self.free.push(slot);
        if self.free.len() == self.slots.len() && self.slots.len() > KEPT_NODES {
            (self.slots, self.free) = Default::default();
        }
        node
    }

    /// Does nothing if `earlier` has ended.
    fn connect(&mut self, earlier: Key, later: Key) {
        if let Some(node) = self.get(earlier) {
            node.dependents.push(later.slot);
            self.at(later.slot).blockers += 1;
        }
    }

    fn place(&mut self, key: Key, queue: &Order, placement: Placement) {
        let mut tail = unpoisoned(queue.tail.lock());
        let barrier = tail.barrier;
        barrier.into_iter().for_each(|earlier| self.connect(earlier, key));
        if placement.after_all {
            tail.loose.drain(..).for_each(|earlier| self.connect(earlier, key));
        }
        if placement.before_all || queue.in_order() {
            tail.barrier = Some(key);
            return;
        }
        if tail.loose.len() == tail.loose.capacity() {
            tail.loose.retain(|&earlier| self.get(earlier).is_some());
            let live = tail.loose.len();
            tail.loose.reserve(live);
        }
        tail.loose.push(key);
    }
}

type Endings = SmallVec<[(usize, Result<(), Failure>); 4]>;

impl State {
    pub fn add_user_event(&mut self, awaited: Awaited) -> Arc<EventState> {
        self.graph.insert(Owner::User(awaited), None)
    }

    pub(super) fn add_command(
        &mut self,
        queue: &Arc<Order>,
        job: Option<Arc<Job>>,
        placement: Placement,
        after: &[Event],
    ) -> Arc<EventState> {
        let event = self.graph.insert(Owner::Queue(queue.clone()), job);
        let key = event.key;
        self.graph.place(key, queue, placement);
        for earlier in after {
            self.graph.connect(earlier.0.key, key);
            queue.awaited.include(earlier.0.awaited());
        }
        self.graph.at(key.slot).cancelled = after.iter().any(|it| it.0.status().code() < 0)
            || (queue.in_order() && queue.unseen_fault.load(Ordering::Relaxed));
        let mut endings = Endings::new();
        self.release(key.slot, &mut endings);
        self.end_all(endings);
        event
    }

    /// The event has not reached `status` yet.
    pub fn add_callback(&mut self, key: Key, status: Status, callback: Callback) {
        self.graph.at(key.slot).callbacks.push((status, callback));
    }

    pub(super) fn add_sleeper(&mut self, key: Key) {
        self.graph.at(key.slot).sleepers += 1;
        self.host.sleepers += 1;
    }

    /// Events that all end only once the queue is empty.
    pub(super) fn unfinished(&mut self, queue: &Order) -> SmallVec<[Arc<EventState>; 1]> {
        let tail = unpoisoned(queue.tail.lock());
        let keys = tail.loose.iter().chain(&tail.barrier);
        keys.filter_map(|&key| Some(self.graph.get(key)?.event.clone())).collect()
    }

    /// The events of the commands whose jobs are chosen, whether they are blocked, ready or running.
    pub(super) fn commands(&mut self, is_chosen: impl Fn(&Job) -> bool) -> Vec<Arc<EventState>> {
        let mut events = Vec::new();
        for node in self.graph.slots.iter().flatten() {
            if node.job.as_deref().is_some_and(&is_chosen) {
                events.push(node.event.clone());
            }
        }
        for command in self.ready.iter().chain(&self.running).filter(|it| is_chosen(&it.job)) {
            events.push(self.graph.at(command.key.slot).event.clone());
        }
        events
    }

    /// Sets a node's status, sends off the callbacks that are due, and gives its event.
    pub(super) fn advance(&mut self, key: Key, status: Status) -> &Arc<EventState> {
        let node = self.graph.at(key.slot);
        for (wanted, callback) in node.callbacks.extract_if(.., |it| it.0.code() >= status.code()) {
            let given = if status.code() < 0 { status } else { wanted };
            self.callbacks.send(node.event.clone(), given, callback, &mut self.after_unlock);
        }
        node.event.advance(status);
        &node.event
    }

    /// Ends a running command or a user event.
    pub fn end(&mut self, key: Key, outcome: Result<(), Failure>) {
        if let (Err(_), Some(queue)) = (outcome, self.graph.at(key.slot).event.queue()) {
            queue.unseen_fault.store(true, Ordering::Relaxed);
        }
        self.end_all(Endings::from_slice(&[(key.slot, outcome)]));
    }

    fn end_all(&mut self, mut endings: Endings) {
        while let Some((slot, outcome)) = endings.pop() {
            let key = self.graph.at(slot).event.key;
            self.advance(key, outcome.map_or_else(Status::Failed, |()| Status::Complete));
            let node = self.graph.remove(slot);
            self.after_unlock.discard.extend(node.job);
            if node.sleepers > 0 {
                self.host.sleepers -= node.sleepers;
                self.after_unlock.wake.push(node.event.clone());
            }
            for slot in node.dependents {
                let dependent = self.graph.at(slot);
                dependent.event.awaited().include(node.event.awaited());
                dependent.blockers -= 1;
                dependent.cancelled |= outcome.is_err();
                self.release(slot, &mut endings);
            }
        }
    }

    /// If nothing blocks a command, makes it ready, or notes that it ends without running.
    fn release(&mut self, slot: usize, endings: &mut Endings) {
        let node = self.graph.at(slot);
        if node.blockers > 0 {
            return;
        }
        if node.cancelled {
            return endings.push((slot, Err(Failure::CANCELLED)));
        }
        let Some(job) = node.job.take() else { return endings.push((slot, Ok(()))) };
        let queue = node.event.queue().map_or(0, Order::id);
        self.ready.push_back(Runnable { key: node.event.key, queue, job });
        self.uncalled += 1;
    }
}
