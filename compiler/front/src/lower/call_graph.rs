//! What only all functions together show: recursion, and the private memory of a chain of calls.

use heddle_ir::{FuncId, Module, PrimaryMap, SecondaryMap};

use crate::context::{Context, Result};
use crate::limits;
use crate::source::Pos;

/// A function's position and its calls.
pub(super) type Callers = PrimaryMap<FuncId, (Pos, Vec<(FuncId, Pos)>)>;

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Unseen,
    Open,
    /// With the private bytes that a call of it needs.
    Done(u64),
}

pub(super) fn reached_from(
    mut pending: Vec<FuncId>,
    callers: &Callers,
) -> SecondaryMap<FuncId, bool> {
    let mut reached = SecondaryMap::new();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut reached[id], true) {
            pending.extend(callers[id].1.iter().map(|&(callee, _)| callee));
        }
    }
    reached
}

pub(super) fn check(context: &mut Context, module: &Module, callers: &Callers) -> Result<()> {
    let mut states: SecondaryMap<FuncId, State> = SecondaryMap::new();
    // Each function with the number of its calls that are done, and the most that one needs.
    let mut stack: Vec<(FuncId, usize, u64)> = callers.keys().rev().map(|id| (id, 0, 0)).collect();
    while let Some((id, done, deepest)) = stack.pop() {
        if matches!(states[id], State::Done(_)) {
            continue;
        }
        let (pos, calls) = &callers[id];
        let Some(&(callee, call)) = calls.get(done) else {
            let bytes = module.functions[id]
                .slots
                .values()
                .fold(deepest, |sum, slot| sum.saturating_add(slot.size));
            if bytes > limits::PRIVATE_BYTES {
                return Err(context.over_limit(
                    *pos,
                    "the private memory of this function",
                    limits::PRIVATE_BYTES,
                    "bytes",
                ));
            }
            states[id] = State::Done(bytes);
            continue;
        };
        states[id] = State::Open;
        match states[callee] {
            State::Done(bytes) => stack.push((id, done + 1, deepest.max(bytes))),
            State::Unseen => stack.extend([(id, done, deepest), (callee, 0, 0)]),
            State::Open => {
                let name = module.functions[callee].name.split('.').next().unwrap_or_default();
                return Err(context.error(
                    call,
                    format!("this call of '{name}' is recursion, which OpenCL C does not have"),
                ));
            }
        }
    }
    Ok(())
}
