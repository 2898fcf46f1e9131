//! Runs the work-items of a group by sub-groups, which take turns at the end of each trip of a loop.

use super::Program;
use super::machine::{Environment, Stop, WorkItem};
use super::translate::{Action, Instruction};
use crate::SubGroupOp;

/// A work-item, and why it has stopped.
type Member = (WorkItem, Stop);

/// Runs a whole group, in sets of `width` work-items that keep step, and gives them back.
///
/// # Safety
/// Every access and host call that the program makes must be valid.
pub(super) unsafe fn run(
    program: &Program,
    environment: &Environment,
    items: Vec<WorkItem>,
    width: usize,
) -> impl Iterator<Item = WorkItem> {
    // SAFETY: passed on to the caller.
    let resume = |(item, stop): &mut Member| *stop = unsafe { item.resume(program, environment) };
    let mut members: Vec<Member> = items.into_iter().map(|item| (item, Stop::Barrier)).collect();
    while members.iter().any(|(_, stop)| *stop != Stop::Return) {
        if members.iter().all(|(_, stop)| *stop != Stop::SubGroup) {
            members.iter_mut().filter(|(_, stop)| *stop == Stop::Barrier).for_each(resume);
        }
        for set in members.chunks_mut(width) {
            while let Some((step, active)) = earliest(program, set) {
                exchange(step, set, &active, width);
                active.into_iter().for_each(|lane| resume(&mut set[lane]));
                if matches!(step.action, Action::TripEnd) {
                    break;
                }
            }
        }
    }
    members.into_iter().map(|(item, _)| item)
}

/// The earliest step at which some have stopped for the others, and which they are.
fn earliest<'p>(program: &'p Program, set: &[Member]) -> Option<(&'p Instruction, Vec<usize>)> {
    let stopped = || (0..set.len()).filter(|&lane| set[lane].1 == Stop::SubGroup);
    let place = |lane: usize| set[lane].0.place();
    let first = stopped().min_by(|&a, &b| place(a).cmp(place(b)))?;
    let active = stopped().filter(|&lane| place(lane).eq(place(first))).collect();
    Some((&program.steps[place(first).last()? - 1], active))
}

fn exchange(step: &Instruction, set: &mut [Member], active: &[usize], width: usize) {
    let mut operands = vec![[0; 3]; width];
    active.iter().for_each(|&lane| operands[lane] = step.from.map(|it| set[lane].0.read(it)));
    for &lane in active {
        let result = match step.action {
            Action::SubGroup(SubGroupOp::Ballot) => {
                active.iter().map(|&other| operands[other][0] << other).sum()
            }
            Action::SubGroup(SubGroupOp::Shuffle) => {
                operands[operands[lane][1] as usize % operands.len()][0]
            }
            _ => return,
        };
        set[lane].0.write(step.to, result);
    }
}
