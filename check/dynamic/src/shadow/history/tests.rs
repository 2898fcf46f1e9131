//! Compares the histories with a list of all accesses, on one byte.

use heddle_ir::Loc;
use heddle_ir::MemoryScope::{self, Device, SubGroup, Unstated, WorkGroup, WorkItem};

use super::{Clock, Fences, History, Kind};
use crate::instrument::{Role, Site};

/// Three sub-groups.
const SIZE: [u64; 3] = [24, 1, 1];

#[derive(Clone, Copy, Debug)]
enum Event {
    Access(u64, Kind, MemoryScope),
    Barrier(MemoryScope),
    SubGroupBarrier(u64),
    NextGroup,
}

/// Whether the last step is an access that races with an earlier one.
fn ends_in_a_race(steps: &[Event], global: bool) -> bool {
    let Some((&Event::Access(item, kind, scope), before)) = steps.split_last() else {
        return false;
    };
    let (mut is_foreign, mut is_fenced, mut has_met) = (false, false, false);
    for &step in before.iter().rev() {
        match step {
            Event::NextGroup => is_foreign = true,
            Event::Barrier(scope) => {
                is_fenced |= scope >= WorkGroup;
                has_met |= scope == SubGroup;
            }
            Event::SubGroupBarrier(sub_group) => has_met |= sub_group == item / 8,
            Event::Access(old_item, old_kind, old_scope) => {
                let is_near = !is_foreign && old_item / 8 == item / 8;
                let is_ordered = match is_foreign {
                    true => !global,
                    false => is_fenced || old_item == item || is_near && has_met,
                };
                let reaches = |it| {
                    it >= Device || !is_foreign && it == WorkGroup || is_near && it == SubGroup
                };
                let are_inclusive = kind.is_atomic()
                    && old_kind.is_atomic()
                    && reaches(scope)
                    && reaches(old_scope);
                if kind.max(old_kind) >= Kind::Atomic && !is_ordered && !are_inclusive {
                    return true;
                }
            }
        }
    }
    false
}

/// Up to the first race, the history must report just the accesses that have one.
fn compare(steps: &[Event], global: bool, scoped: bool) {
    let site = |scope| Site {
        role: Role::None,
        loc: Loc::NONE,
        size: 1,
        lead: 0,
        align: 1,
        element: 1,
        scope,
    };
    let sites: Vec<Site> = MemoryScope::ALL.iter().copied().map(site).collect();
    let (mut clock, mut history) =
        (Clock::new(SIZE, 8, false), History::new(1, 1, global, scoped, |_| {}).unwrap());
    clock.start_group(SIZE);
    for (index, &step) in steps.iter().enumerate() {
        match step {
            Event::NextGroup => clock.start_group(SIZE),
            Event::Barrier(scope) => clock.pass_barrier(Fences([Some(scope); 2])),
            Event::SubGroupBarrier(sub_group) => {
                clock.pass_sub_group_barrier(sub_group as usize, Fences([Some(WorkGroup); 2]));
            }
            Event::Access(item, kind, scope) => {
                clock.turn_to(item);
                let record = clock.record(scope as usize, kind);
                let found = !history.try_access(&clock, 0, 1, record)
                    && history.access(&clock, &sites, 0, 1, record).is_some();
                let steps = &steps[..=index];
                assert_eq!(found, ends_in_a_race(steps, global), "{steps:?}, global: {global}");
                if found {
                    return;
                }
            }
        }
    }
}

#[test]
fn the_compact_one_is_right_on_every_five_steps() {
    let mut choices = vec![Event::Barrier(WorkGroup), Event::NextGroup];
    for kind in [Kind::Read, Kind::Atomic, Kind::Write] {
        choices.extend((0..3).map(|item| Event::Access(item, kind, Unstated)));
    }
    for number in 0..choices.len().pow(5) {
        let steps =
            [0, 1, 2, 3, 4].map(|at| choices[number / choices.len().pow(at) % choices.len()]);
        compare(&steps, false, false);
        compare(&steps, true, false);
    }
}

#[test]
fn the_scoped_one_is_right_on_random_steps() {
    let mut state = 1_u64;
    let mut below = |count: u64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) % count
    };
    for _ in 0..100_000 {
        let any_class = |kind: u64, scope: u64| match kind {
            0 => (Kind::Read, Unstated),
            1 => (Kind::Write, Unstated),
            2 => (Kind::AtomicRead, MemoryScope::ALL[scope as usize]),
            _ => (Kind::Atomic, MemoryScope::ALL[scope as usize]),
        };
        // Most accesses are alike, or else nearly every run would end in an early race.
        let (usual, sub_groups) = (any_class(below(4), below(5)), 1 + below(3));
        let steps = [(); 12].map(|()| match below(16) {
            0 => Event::NextGroup,
            1 | 2 => Event::Barrier([WorkItem, SubGroup, SubGroup, WorkGroup][below(4) as usize]),
            3 | 4 => Event::SubGroupBarrier(below(sub_groups)),
            choice => {
                let (kind, scope) = if choice < 7 { any_class(below(4), below(5)) } else { usual };
                Event::Access(8 * below(sub_groups) + below(3), kind, scope)
            }
        });
        compare(&steps, false, true);
        compare(&steps, true, true);
    }
}
