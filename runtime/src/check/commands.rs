//! Finds commands that race for lack of an event, and those that use a buffer while it is mapped.
//!
//! When a command ends, its footprints are compared with the mappings, and with those of the last
//! commands that are not in its [past](super::order).

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use heddle_os::fork_gate;
use heddle_report::{Event, Finding, Kind};
use rustc_hash::FxHashSet;

use super::Footprint;
use super::order::{Order, Placed, Tick};
use super::printer::Printer;
use crate::scheduler::unpoisoned;
use crate::{Buffer, Settings};

/// How many footprints of earlier commands are kept, and how many ranges in all of them.
const MAX_FOOTPRINTS: usize = 256;
const MAX_RANGES: usize = 1 << 22;

/// Those of one context.
pub(crate) struct Commands {
    printer: Printer,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    order: Order,
    /// The queues that are not released.
    queues: FxHashSet<usize>,
    /// Two commands may have run side by side.
    is_concurrent: bool,
    recent: VecDeque<(Tick, Footprint)>,
    mappings: Vec<Footprint>,
}

/// A command or a user event among them.
#[derive(Clone)]
pub(crate) struct Trace {
    commands: Arc<Commands>,
    tick: Tick,
}

/// What a command has done to memory.
#[derive(Clone, Default)]
pub(crate) struct Watch {
    pub footprints: Vec<Footprint>,
    /// Its footprint stays mapped.
    pub maps: bool,
    /// It ends the mapping at this address.
    pub unmaps: Option<u64>,
}

impl Commands {
    pub fn new(settings: &Settings) -> Arc<Self> {
        Arc::new(Self { printer: Printer::new(settings, false), state: Mutex::default() })
    }

    fn with<T>(&self, work: impl FnOnce(&mut State) -> T) -> T {
        let _pass = fork_gate::enter();
        let mut state = unpoisoned(self.state.lock());
        work(&mut state)
    }

    /// A queue counts from its creation, so that launches on the first have their footprints by the
    /// time that a second is used.
    pub fn add_queue(&self, queue: usize) {
        self.with(|state| {
            state.queues.insert(queue);
            state.is_concurrent |= state.queues.len() > 1;
        });
    }

    pub fn release_queue(&self, queue: usize) {
        self.with(|state| {
            state.queues.remove(&queue);
            state.order.release(queue);
        });
    }

    pub fn finish_queue(&self, queue: usize) {
        self.with(|state| state.order.finish(queue));
    }

    pub fn add_user_event(self: &Arc<Self>) -> Trace {
        Trace { commands: self.clone(), tick: self.with(|state| state.order.add_user_event()) }
    }

    pub fn enqueue<'a>(
        self: &Arc<Self>,
        placed: Placed,
        after: impl Iterator<Item = &'a Trace>,
        has_work: bool,
    ) -> Trace {
        let after = after.map(|trace| trace.tick).collect();
        let tick = self.with(|state| {
            state.is_concurrent |= !placed.in_order;
            state.order.enqueue(placed, after, has_work)
        });
        Trace { commands: self.clone(), tick }
    }

    /// Whether a launch that holds these buffers has any use for its footprints.
    pub fn wants_footprints(&self, buffers: &[Buffer]) -> bool {
        self.with(|state| {
            let is_mapped =
                |buffer: &Buffer| state.mappings.iter().any(|it| it.memory == buffer.root());
            state.is_concurrent || buffers.iter().any(is_mapped)
        })
    }
}

impl Trace {
    pub fn set_user_event(&self) {
        self.commands.with(|state| state.order.set_user_event(self.tick));
    }

    pub fn see_ended(&self) {
        self.commands.with(|state| state.order.see_ended(vec![self.tick]));
    }

    /// To be called before the command's event ends.
    pub fn has_run(&self, watch: Watch) {
        let findings = self.commands.with(|state| state.examine(self.tick, watch));
        findings.into_iter().for_each(|finding| self.commands.printer.report(finding));
    }
}

impl State {
    fn examine(
        &mut self,
        command: Tick,
        Watch { footprints, maps, unmaps }: Watch,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        // A buffer that was released while mapped is gone, and so is its mapping.
        self.mappings.retain(|mapping| mapping.memory.is_alive());
        if maps {
            self.mappings.extend(footprints.iter().cloned());
        } else if let Some(index) =
            self.mappings.iter().rposition(|it| Some(it.ranges[0].start) == unmaps)
        {
            self.mappings.remove(index);
        } else {
            for own in &footprints {
                let mapping = self.mappings.iter().find(|mapping| conflict(own, mapping));
                findings.extend(mapping.map(|mapping| use_of_mapping(own, mapping)));
            }
        }
        if self.is_concurrent {
            self.find_races(command, &footprints, &mut findings);
            self.remember(command, footprints);
        }
        self.order.has_run(command);
        findings
    }

    fn find_races(&self, command: Tick, footprints: &[Footprint], findings: &mut Vec<Finding>) {
        let past = self.order.past(command);
        let unordered = self.recent.iter().filter(|(other, _)| !self.order.is_in(&past, *other));
        let unordered: Vec<&Footprint> = unordered.map(|(_, footprint)| footprint).collect();
        for own in footprints {
            let other = unordered.iter().rev().find(|other| conflict(own, other));
            findings.extend(other.map(|other| race(own, other)));
        }
    }

    fn remember(&mut self, command: Tick, footprints: Vec<Footprint>) {
        self.recent.extend(footprints.into_iter().map(|footprint| (command, footprint)));
        let mut ranges: usize =
            self.recent.iter().map(|(_, footprint)| footprint.ranges.len()).sum();
        while (self.recent.len() > MAX_FOOTPRINTS || ranges > MAX_RANGES)
            && let Some((_, oldest)) = self.recent.pop_front()
        {
            ranges -= oldest.ranges.len();
        }
    }
}

fn conflict(a: &Footprint, b: &Footprint) -> bool {
    a.memory == b.memory && (a.writes || b.writes) && intersect(&a.ranges, &b.ranges)
}

fn intersect(ours: &[Range<u64>], theirs: &[Range<u64>]) -> bool {
    let mut theirs = theirs.iter().peekable();
    ours.iter().any(|own| {
        while theirs.next_if(|their| their.end <= own.start).is_some() {}
        theirs.peek().is_some_and(|their| their.start < own.end)
    })
}

fn race(own: &Footprint, other: &Footprint) -> Finding {
    let verb = |footprint: &Footprint| if footprint.writes { "write" } else { "read" };
    let message = |memory: &str| {
        format!(
            "{}-{} race on {memory} between commands that no event orders",
            verb(other),
            verb(own)
        )
    };
    // A launch has a name and a place to show, so it comes first.
    let parties = if own.names.is_some() { [own, other] } else { [other, own] };
    finding(Kind::CommandRace, parties, message)
}

fn use_of_mapping(own: &Footprint, mapping: &Footprint) -> Finding {
    let verb = if own.writes { "write" } else { "read" };
    let purpose = if mapping.writes { "writing" } else { "reading" };
    finding(Kind::MappedBuffer, [own, mapping], |memory| {
        format!("{verb} of {memory} while it is mapped for {purpose}")
    })
}

/// `message` is given what to call the memory.
fn finding(kind: Kind, parties: [&Footprint; 2], message: impl Fn(&str) -> String) -> Finding {
    let events: Vec<Event> = parties.iter().map(|party| party.event.clone()).collect();
    match &parties[0].names {
        Some([kernel, variable]) => Finding {
            variable: Some(variable.clone()),
            ..Finding::new(kind, kernel, message(&format!("global '{variable}'")), events)
        },
        None => Finding::new(kind, "", message("a memory object"), events),
    }
}
