//! Kernel launches: the checks before one, and a thread's part in running it.
#![allow(unsafe_code)]

mod argument;
mod block;
mod compiled;
mod globals;
mod grid;
mod interpreted;
mod local_size;
mod prepared;
mod printf;

use std::cell::Cell;
use std::ops::Range;

pub use argument::{Argument, SharedPointer};
pub(crate) use globals::Globals;
pub use grid::Grid;
use heddle_os::{KernelFloatState, stack, traps};
pub use prepared::Launch;

use crate::command::Work;
use crate::memory::Allocation;
use crate::{Command, Context, Error, ErrorKind, Kernel, Queue, limits};

/// A thread keeps an arena up to this size for its next launch.
const KEPT_ARENA_BYTES: usize = 32 << 20;

impl Command {
    /// A launch for this queue. It may compile the kernel, which takes milliseconds.
    pub fn launch(
        queue: &Queue,
        kernel: &Kernel,
        grid: &Grid,
        arguments: Vec<Argument>,
    ) -> Result<Self, Error> {
        let range = grid.resolve(kernel, queue.threads())?;
        if range.global.contains(&0) {
            return Ok(Self::nothing());
        }
        if queue.context().settings().traps {
            traps::install();
        }
        let prepared = check_local_memory(kernel, &arguments)
            .and_then(|()| Launch::new(kernel, range, &arguments, queue.context().settings()));
        let launch = prepared.map_err(|Error { kind, reason }| {
            kind.because(format!("kernel '{}' cannot be launched: {reason}", kernel.info().name))
        })?;
        let holds = arguments.into_iter().filter_map(Argument::into_memory).collect();
        Ok(Self::new(Some(Work::Launch(launch)), holds))
    }
}

fn check_local_memory(kernel: &Kernel, arguments: &[Argument]) -> Result<(), Error> {
    let bytes = arguments.iter().fold(kernel.local_bytes(), |bytes, argument| match argument {
        Argument::Local(size) => bytes.saturating_add(*size),
        _ => bytes,
    });
    let limit = limits::LOCAL_BYTES;
    if bytes > limit {
        let reason = format!("it needs {bytes} bytes of local memory, and the limit is {limit}");
        return Err(ErrorKind::Resources.because(reason));
    }
    Ok(())
}

thread_local! {
    static ARENA: Cell<Option<Allocation>> = const { Cell::new(None) };
}

/// Lends the thread's arena. A thread that is ending has none, and gets a new one.
fn with_arena<T>(bytes: usize, body: impl FnOnce(*mut u8) -> T) -> Option<T> {
    if bytes == 0 {
        return Some(body(std::ptr::without_provenance_mut(limits::ALIGNMENT)));
    }
    let kept = ARENA.try_with(Cell::take).ok().flatten().filter(|arena| arena.size() >= bytes);
    let arena = kept.or_else(|| Allocation::new(bytes))?;
    let result = body(arena.as_ptr());
    if arena.size() <= KEPT_ARENA_BYTES {
        let _ = ARENA.try_with(|kept| kept.set(Some(arena)));
    }
    Some(result)
}

/// Runs chunks of the launch on this thread, whatever its stack and floating-point state.
pub(crate) fn run(
    launch: &Launch,
    context: &Context,
    chunks: &mut dyn Iterator<Item = Range<u64>>,
) -> Result<(), String> {
    let is_kernels = |instruction| context.settings().traps && launch.owns_instruction(instruction);
    let outcome = with_arena(launch.scratch_bytes(), |arena| {
        let _state = KernelFloatState::enter();
        let mut body = || {
            for tasks in &mut *chunks {
                launch.start_checks(context)?;
                // SAFETY: the arena is this thread's, and the command holds the arguments' memory.
                // That the kernel stays within it is its author's promise.
                unsafe { launch.run(arena, tasks) }.map_err(|error| error.to_string())?;
            }
            Ok(())
        };
        stack::with_room(launch.stack_bytes(), || {
            // SAFETY: a fault abandons only `body`, which owns nothing, and the kernel's frames.
            unsafe { traps::catch(&is_kernels, &mut body) }
                .unwrap_or_else(|fault| Err(launch.describe(&fault)))
        })
    });
    let no_memory = || Err("there is not enough memory for its variables".into());
    let name = &launch.kernel().info().name;
    outcome
        .flatten()
        .unwrap_or_else(no_memory)
        .map_err(|reason| format!("kernel '{name}' failed: {reason}"))
}
