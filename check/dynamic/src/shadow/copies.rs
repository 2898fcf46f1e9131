//! Follows a group's asynchronous copies, from their calls to the wait for their events.
//!
//! A copy's accesses count as those of a work-item of its own, which no member is. So they race with
//! whatever a barrier does not set apart from them. No barrier ends a copy, though: after each, the
//! accesses of those that are not awaited are noted anew.

use heddle_report::Kind;

use super::State;
use super::access::Target;
use super::history;

/// A call of a copy, or a wait for one event. All members must make the same ones.
#[derive(Clone, Copy)]
struct Call {
    site: usize,
    operands: [u64; 2],
    /// Who made it first.
    item: u64,
    /// The copy that it started, among the pending ones.
    copy: usize,
}

struct PendingCopy {
    site: usize,
    event: u64,
    /// What stands in records for its linear local id.
    author: u64,
    is_awaited: bool,
    /// With their sizes.
    accesses: Vec<(Target, u8, history::Kind)>,
}

#[derive(Default)]
pub struct Copies {
    /// Since the last barrier.
    calls: Vec<Call>,
    /// By work-item, how many of those it has made.
    made: Vec<usize>,
    /// The first to reach the next barrier or the end.
    first_arrival: Option<u64>,
    pending: Vec<PendingCopy>,
    /// How many the group has started. Each takes its number as its event, unless it is given one.
    started: u64,
    /// The one of which the work-item is copying its share.
    running: Option<usize>,
}

impl Copies {
    pub fn start_group(&mut self) {
        *self = Self::default();
    }

    #[inline(always)]
    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    #[inline(always)]
    pub fn note(&mut self, target: Target, size: usize, kind: history::Kind) {
        if let Some(index) = self.running {
            self.pending[index].accesses.push((target, size as u8, kind));
        }
    }

    fn made_by(&self, item: u64) -> usize {
        self.made.get(item as usize).copied().unwrap_or(0)
    }
}

impl State {
    /// Gives the same call as the first member made it, or `None` if this is the first or differs.
    fn match_call(&mut self, site: usize, operands: [u64; 2]) -> Option<Call> {
        let (copies, item) = (&mut self.copies, self.group.item);
        let index = copies.made_by(item);
        copies.made.resize(copies.made.len().max(item as usize + 1), 0);
        copies.made[item as usize] += 1;
        let Some(&first) = copies.calls.get(index) else {
            copies.calls.push(Call { site, operands, item, copy: copies.pending.len() });
            return None;
        };
        if first.site != site {
            self.report_disagreement(
                "work-items call different asynchronous copies or waits",
                first,
                site,
            );
        } else if first.operands != operands {
            self.report_disagreement(
                "work-items give an asynchronous copy or a wait different arguments",
                first,
                site,
            );
        }
        Some(first).filter(|first| first.site == site)
    }

    /// Gives the event.
    pub(super) fn begin_copy(&mut self, site: usize, given: u64, hash: u64) -> u64 {
        let index = match self.match_call(site, [given, hash]) {
            Some(first) => first.copy,
            None => {
                let copies = &mut self.copies;
                copies.started += 1;
                let event = if given == 0 { copies.started } else { given };
                let author = self.group.clock.outsider(copies.started);
                copies.pending.push(PendingCopy {
                    site,
                    event,
                    author,
                    is_awaited: false,
                    accesses: Vec::new(),
                });
                copies.pending.len() - 1
            }
        };
        self.copies.running = Some(index);
        self.group.clock.turn_to(self.copies.pending[index].author);
        self.copies.pending[index].event
    }

    pub(super) fn end_copy(&mut self) {
        self.copies.running = None;
        self.group.clock.turn_to(self.group.item);
    }

    pub(super) fn await_copy(&mut self, site: usize, event: u64) {
        self.match_call(site, [event, 0]);
        let mut is_known = false;
        for copy in self.copies.pending.iter_mut().filter(|copy| copy.event == event) {
            (copy.is_awaited, is_known) = (true, true);
        }
        if !is_known && !self.group.diverged {
            self.report(Kind::AsyncCopy, [site, 0, 0], |this| {
                let message = "no asynchronous copy that is under way has this event".into();
                this.finding(Kind::AsyncCopy, message, vec![this.own_event("awaited", site)])
            });
        }
    }

    /// The work-item reaches a barrier, or with `is_end` the kernel's end.
    pub(super) fn settle_copies(&mut self, is_end: bool) {
        let item = self.group.item;
        let first = *self.copies.first_arrival.get_or_insert(item);
        let (fewer, more) = match self.copies.made_by(item) < self.copies.made_by(first) {
            true => (item, first),
            false => (first, item),
        };
        if self.copies.made_by(fewer) < self.copies.made_by(more) {
            self.report_missing_call(self.copies.calls[self.copies.made_by(fewer)], fewer);
        }
        let forgotten = self.copies.pending.iter().find(|copy| !copy.is_awaited);
        if let Some(&PendingCopy { site, .. }) =
            forgotten.filter(|_| is_end && !self.group.diverged)
        {
            self.report(Kind::AsyncCopy, [site, 0, 0], |this| {
                let message = "the kernel ends without waiting for an asynchronous copy".into();
                this.finding(Kind::AsyncCopy, message, vec![this.own_event("started", site)])
            });
        }
    }

    /// The group has passed a barrier.
    pub(super) fn continue_copies(&mut self) {
        let Self { copies, objects, group, checked, .. } = self;
        copies.calls.clear();
        copies.made.clear();
        copies.first_arrival = None;
        copies.pending.retain(|copy| !copy.is_awaited);
        for copy in &copies.pending {
            group.clock.turn_to(copy.author);
            for &(target, size, kind) in &copy.accesses {
                let memory = &objects.memories[target.tag.object()];
                let (at, record) = (
                    memory.history_offset + target.offset as usize,
                    group.clock.record(target.site, kind),
                );
                // Whatever it races with was reported the first time.
                objects.histories[memory.history].access(
                    &group.clock,
                    &checked.sites,
                    at,
                    size.into(),
                    record,
                );
            }
        }
        group.clock.turn_to(group.item);
    }

    fn report_disagreement(&mut self, message: &str, first: Call, site: usize) {
        if !std::mem::replace(&mut self.group.diverged, true) {
            self.report(Kind::AsyncCopy, [site, first.site, 1], |this| {
                let other = this.event("called", first.site, this.group.member(first.item));
                this.finding(
                    Kind::AsyncCopy,
                    message.into(),
                    vec![this.own_event("called", site), other],
                )
            });
        }
    }

    fn report_missing_call(&mut self, call: Call, absent: u64) {
        if !std::mem::replace(&mut self.group.diverged, true) {
            self.report(Kind::AsyncCopy, [call.site, 0, 2], |this| {
                let message =
                    "only a part of the work-group calls an asynchronous copy or a wait".into();
                let called = this.event("called", call.site, this.group.member(call.item));
                let missing = this.event("not called", 0, this.group.member(absent));
                this.finding(Kind::AsyncCopy, message, vec![called, missing])
            });
        }
    }
}
