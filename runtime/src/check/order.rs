//! Which commands of a context happen before which others, as far as the program has said so.
//!
//! A command follows those that it waits for, by an event or by its queue's order. It also follows
//! all that the host had seen end when it was enqueued. The host's threads count as one.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::scheduler::Placement;

/// Of those that the host has seen end, or that have run, only the last so many are kept.
const REMEMBERED: usize = 4096;

/// Numbers commands, and is the time at which they are enqueued or seen to end.
pub type Tick = u64;

struct Node {
    after: Vec<Tick>,
    /// For a user event, when it was set.
    issued: Tick,
    seen_ended: Option<Tick>,
    /// It is a user event that is not set, or has work that has not run.
    is_pending: bool,
}

/// What later commands of a queue may have to follow.
#[derive(Default)]
struct QueueState {
    /// Every later one follows this: the last of an in-order queue, or else the last barrier.
    gate: Option<Tick>,
    since_gate: Vec<Tick>,
}

/// Where a command is put.
#[derive(Clone, Copy)]
pub(crate) struct Placed {
    /// Tells its queue from the others.
    pub queue: usize,
    pub in_order: bool,
    pub placement: Placement,
}

#[derive(Default)]
pub(super) struct Order {
    now: Tick,
    nodes: BTreeMap<Tick, Node>,
    /// The latest time at which one was issued that is now forgotten.
    forgotten: Tick,
    queues: FxHashMap<usize, QueueState>,
}

/// All that happens before one command.
pub(super) struct Past {
    ancestors: BTreeSet<Tick>,
    /// When the last of them was issued.
    issued: Tick,
}

impl Order {
    fn add(&mut self, after: Vec<Tick>, is_pending: bool) -> Tick {
        self.now += 1;
        self.nodes.insert(self.now, Node { after, issued: self.now, seen_ended: None, is_pending });
        if self.nodes.len() > 2 * REMEMBERED && self.now.is_multiple_of(REMEMBERED as u64) {
            self.forget_old();
        }
        self.now
    }

    /// A marker that is forgotten before those that follow it have run would cut their past short, so
    /// all stay from the first pending one on.
    fn forget_old(&mut self) {
        while self.nodes.len() > REMEMBERED
            && let Some(oldest) = self.nodes.first_entry().filter(|it| !it.get().is_pending)
        {
            self.forgotten = self.forgotten.max(oldest.remove().issued);
        }
    }

    pub fn add_user_event(&mut self) -> Tick {
        self.add(Vec::new(), true)
    }

    pub fn set_user_event(&mut self, event: Tick) {
        self.now += 1;
        if let Some(node) = self.nodes.get_mut(&event) {
            (node.issued, node.is_pending) = (self.now, false);
        }
    }

    pub fn enqueue(&mut self, placed: Placed, mut after: Vec<Tick>, has_work: bool) -> Tick {
        let Placed { queue, in_order, placement: Placement { after_all, before_all } } = placed;
        let state = self.queues.entry(queue).or_default();
        after.extend(state.gate);
        if in_order || after_all {
            after.append(&mut state.since_gate);
        }
        let command = self.add(after, has_work);
        let state = self.queues.entry(queue).or_default();
        if in_order || before_all {
            state.gate = Some(command);
        } else {
            state.since_gate.push(command);
        }
        command
    }

    pub fn has_run(&mut self, command: Tick) {
        self.nodes.entry(command).and_modify(|node| node.is_pending = false);
    }

    /// The host has seen these end, and so all that they follow.
    pub fn see_ended(&mut self, mut commands: Vec<Tick>) {
        while let Some(command) = commands.pop() {
            if let Some(node) = self.nodes.get_mut(&command).filter(|it| it.seen_ended.is_none()) {
                (node.seen_ended, node.is_pending) = (Some(self.now), false);
                commands.extend(&node.after);
            }
        }
    }

    /// The host has waited for all commands of the queue.
    pub fn finish(&mut self, queue: usize) {
        let QueueState { gate, mut since_gate } = self.queues.remove(&queue).unwrap_or_default();
        since_gate.extend(gate);
        self.see_ended(since_gate);
    }

    pub fn release(&mut self, queue: usize) {
        self.queues.remove(&queue);
    }

    /// For a command that has run.
    pub fn past(&self, command: Tick) -> Past {
        let (mut past, mut work) =
            (Past { ancestors: BTreeSet::new(), issued: self.forgotten }, vec![command]);
        while let Some(command) = work.pop() {
            if let Some(node) = self.nodes.get(&command).filter(|_| past.ancestors.insert(command))
            {
                past.issued = past.issued.max(node.issued);
                work.extend(&node.after);
            }
        }
        past
    }

    /// A forgotten command counts as being in any past.
    pub fn is_in(&self, past: &Past, command: Tick) -> bool {
        let was_seen = |node: &Node| node.seen_ended.is_some_and(|seen| seen < past.issued);
        past.ancestors.contains(&command) || self.nodes.get(&command).is_none_or(was_seen)
    }
}
