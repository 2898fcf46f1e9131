//! Computes the functions of sub-groups, whose members come one at a time.
//!
//! Once each member has stopped at a meeting, a barrier of the group or the end, those at the
//! earliest meeting are its active work-items. They get their results, and go on when they next ask.

use heddle_ir::SubGroupOp;

use super::State;
use super::history::Fences;
use crate::instrument::Role;

const LOW_HALF: u64 = u32::MAX as u64;

#[derive(Clone, Copy, Default)]
struct Offer {
    site: usize,
    step: u32,
    item: u64,
    /// As the `offer` hook takes them.
    operands: [u64; 2],
    origin: u64,
}

/// The masks have a bit for each member.
#[derive(Clone, Default)]
pub struct SubGroup {
    waiting: u32,
    /// At a barrier of the group, or at the end.
    arrived: u32,
    ended: u32,
    offers: [Offer; 32],
    /// A value with its undefined bits above it, and their origin.
    results: [[u64; 2]; 32],
}

fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}

impl SubGroup {
    fn ballot(&mut self, active: u32) {
        let mut result = [0; 2];
        for lane in lanes(active) {
            let Offer { operands: [vote, _], origin, .. } = self.offers[lane];
            // That moves its undefined bit too.
            result[0] |= vote << lane;
            result[1] = result[1].max(origin);
        }
        lanes(active).for_each(|lane| self.results[lane] = result);
    }

    fn shuffle(&mut self, active: u32, full_size: usize) {
        for lane in lanes(active) {
            let Offer { operands: [_, place], origin, .. } = self.offers[lane];
            let from = (place & LOW_HALF) as usize % full_size;
            let source = if active >> from & 1 == 1 { self.offers[from] } else { Offer::default() };
            self.results[lane] = match place > LOW_HALF {
                true => [source.operands[0] | !LOW_HALF, origin],
                false => [source.operands[0], source.origin],
            };
        }
    }
}

impl State {
    pub(super) fn start_sub_groups(&mut self) {
        for sub_group in &mut self.sub_groups {
            (sub_group.waiting, sub_group.arrived, sub_group.ended) = (0, 0, 0);
        }
    }

    /// The group has passed a barrier.
    pub(super) fn resume_sub_groups(&mut self) {
        for sub_group in &mut self.sub_groups {
            sub_group.arrived = sub_group.ended;
        }
    }

    /// The work-item reaches a barrier of the group, or its end.
    pub(super) fn leave_sub_group(&mut self, is_end: bool) {
        let (index, lane) = self.group.clock.sub_group_and_lane(self.group.item);
        self.sub_groups[index].arrived |= 1 << lane;
        self.sub_groups[index].ended |= u32::from(is_end) << lane;
    }

    pub(super) fn offer(&mut self, site: usize, operands: [u64; 2], origin: u64) {
        let Role::Meeting { step, .. } = self.checked.sites[site].role else { return };
        let (item, (index, lane)) =
            (self.group.item, self.group.clock.sub_group_and_lane(self.group.item));
        let sub_group = &mut self.sub_groups[index];
        sub_group.offers[lane] = Offer { site, step, item, operands, origin };
        sub_group.waiting |= 1 << lane;
    }

    /// Tells whether the work-item's meeting is over.
    pub(super) fn poll(&mut self, item: u64) -> bool {
        let (index, lane) = self.group.clock.sub_group_and_lane(item);
        let SubGroup { waiting, arrived, .. } = self.sub_groups[index];
        if waiting >> lane & 1 == 1 && waiting | arrived == self.group.clock.members_of(index) {
            self.hold_meeting(index);
        }
        let is_over = self.sub_groups[index].waiting >> lane & 1 == 0;
        if is_over {
            self.exchanged = self.sub_groups[index].results[lane];
            self.group.turn_to(item);
        }
        is_over
    }

    fn hold_meeting(&mut self, index: usize) {
        let sub_group = &mut self.sub_groups[index];
        let offers = || lanes(sub_group.waiting).map(|lane| (lane, sub_group.offers[lane]));
        let Some((_, first)) = offers().min_by_key(|(_, offer)| offer.step) else { return };
        let at_that_step = offers().filter(|(_, offer)| offer.step == first.step);
        let active = at_that_step.fold(0, |mask: u32, (lane, _)| mask | 1 << lane);
        sub_group.waiting &= !active;
        let Role::Meeting { op: Some(op), .. } = self.checked.sites[first.site].role else {
            return;
        };
        match op {
            SubGroupOp::Ballot => sub_group.ballot(active),
            SubGroupOp::Shuffle => {
                sub_group.shuffle(active, self.checked.kernel.info().sub_group_size().into())
            }
            SubGroupOp::Barrier => self.pass_sub_group_barrier(index, first, active),
        }
    }

    fn pass_sub_group_barrier(&mut self, index: usize, first: Offer, active: u32) {
        self.group.turn_to(first.item);
        if let Some(lane) = lanes(self.group.clock.members_of(index) & !active).next() {
            if !std::mem::replace(&mut self.group.diverged, true) {
                self.report_absence(self.group.clock.item_at(index, lane), first.site);
            }
            return;
        }
        let fences = Fences::new(first.operands[0]);
        if fences.0 != [None; 2] {
            self.group.clock.pass_sub_group_barrier(index, fences);
            self.ordering.pass_barrier(&self.group.clock);
        }
    }
}
