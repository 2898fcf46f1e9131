//! Kernel launches: the checks before one, and a thread's part in running it.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ops::Range;

use heddle_compiler::check::Tracking;
use heddle_compiler::ir::abi::NdRange;
use heddle_compiler::{self as compiler, Kernel, KernelFloatState, Launch, Settings};

use crate::command::{Holds, Work};
use crate::memory::Allocation;
use crate::{Buffer, Command, Error, Image, Queue, limits, stack, traps};

/// A thread keeps an arena up to this size for its next launch.
const KEPT_ARENA_BYTES: usize = 32 << 20;

#[derive(Clone)]
pub enum Argument {
    /// A scalar, vector, struct or union.
    Bytes(Vec<u8>),
    Buffer(Buffer),
    /// Null, or a pointer into shared virtual memory, with the addresses of its allocation if it
    /// has one.
    Address(u64, Option<Range<u64>>),
    /// A size in bytes.
    Local(u64),
    Image(Image),
    /// The bits of [`abi::sampler`](heddle_compiler::ir::abi::sampler).
    Sampler(u32),
}

impl Argument {
    fn tracking(&self) -> Tracking {
        match self {
            Self::Buffer(buffer) => return buffer.tracking(),
            Self::Image(image) => image.memory().assume_defined(),
            _ => {}
        }
        Tracking::default()
    }

    fn lower(self, holds: &mut Holds) -> compiler::Argument {
        match self {
            Self::Bytes(bytes) => compiler::Argument::Bytes(bytes),
            Self::Buffer(buffer) => {
                let (address, size) = (buffer.as_ptr() as u64, buffer.size() as u64);
                holds.push(buffer);
                compiler::Argument::Buffer { address, size }
            }
            Self::Address(0, _) => compiler::Argument::Buffer { address: 0, size: 0 },
            Self::Address(address, allocation) => {
                compiler::Argument::Shared { address, allocation }
            }
            Self::Local(size) => compiler::Argument::Local { size },
            Self::Image(image) => {
                holds.push(image.memory().clone());
                compiler::Argument::Image(image.descriptor())
            }
            Self::Sampler(bits) => compiler::Argument::Sampler(bits),
        }
    }
}

/// The work-items that the user asks for. Dimensions past `dims` have offset 0 and sizes of 1.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub dims: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// `None` leaves it to the driver.
    pub local: Option<[u64; 3]>,
}

impl Grid {
    /// One to three dimensions, with no offset.
    pub fn new(global: &[u64], local: Option<&[u64]>) -> Self {
        let padded = |sizes: &[u64]| std::array::from_fn(|dim| sizes.get(dim).map_or(1, |&n| n));
        let dims = global.len() as u32;
        Self { dims, offset: [0; 3], global: padded(global), local: local.map(padded) }
    }

    /// Checks the grid and settles its local size.
    pub fn resolve(&self, kernel: &Kernel, threads: usize) -> Result<NdRange, Error> {
        let Self { dims, offset, global, local } = *self;
        if (0..3).any(|dim| offset[dim].checked_add(global[dim]).is_none()) {
            return Err(Error::GlobalOffset);
        }
        let items = global.iter().try_fold(1, |items: u64, &size| items.checked_mul(size));
        if items.ok_or(Error::GlobalSize)? == 0 {
            return Ok(NdRange { dims, offset, global, local: [1; 3] });
        }
        let local = local.unwrap_or_else(|| kernel.choose_local_size(global, threads));
        let too_many = local.iter().fold(1, |items: u64, &size| items.saturating_mul(size))
            > limits::GROUP_SIZE;
        let info = kernel.info();
        if local.iter().any(|&size| size > limits::GROUP_SIZE) {
            return Err(Error::ItemSize);
        }
        if too_many
            || local.contains(&0)
            || info.required_local_size.is_some_and(|required| required != local)
            || (info.uniform_groups && (0..3).any(|dim| global[dim] % local[dim] != 0))
        {
            return Err(Error::GroupSize);
        }
        Ok(NdRange { dims, offset, global, local })
    }
}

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
        let mut holds = Holds::new();
        let prepared = check_local_memory(kernel, &arguments).and_then(|()| {
            let settings = queue.context().settings();
            let tracking =
                settings.check.then(|| arguments.iter().map(Argument::tracking).collect());
            let arguments: Vec<_> = arguments.into_iter().map(|it| it.lower(&mut holds)).collect();
            let _state = KernelFloatState::enter();
            Ok(match tracking {
                Some(tracking) => kernel.prepare_checked(range, &arguments, tracking, settings),
                None => kernel.prepare(range, &arguments, settings),
            }?)
        });
        if let Err(Error::Resources(reason)) = &prepared {
            let name = &kernel.info().name;
            queue.context().report(&format!("kernel '{name}' cannot be launched: {reason}"));
        }
        Ok(Self::new(Some(Work::Launch(prepared?)), holds))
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
        return Err(Error::Resources(reason));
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
    settings: &Settings,
    chunks: &mut dyn Iterator<Item = Range<u64>>,
) -> Result<(), String> {
    let is_kernels = |instruction| launch.owns_instruction(instruction);
    let outcome = with_arena(launch.arena_bytes(), |arena| {
        let _state = KernelFloatState::enter();
        let mut body = || {
            for tasks in &mut *chunks {
                // SAFETY: the arena is this thread's, and the command holds the arguments' memory.
                // That the kernel stays within it is its author's promise.
                unsafe { launch.run(arena, tasks) }.map_err(|error| error.to_string())?;
            }
            Ok(())
        };
        stack::with_room(launch.stack_bytes(), || match settings.traps {
            // SAFETY: a fault abandons only `body`, which owns nothing, and the kernel's frames.
            true => unsafe { traps::catch(&is_kernels, &mut body) }
                .unwrap_or_else(|fault| Err(fault.to_string())),
            false => body(),
        })
    });
    let no_memory = || Err("there is not enough memory for its variables".into());
    let name = &launch.kernel().info().name;
    outcome
        .flatten()
        .unwrap_or_else(no_memory)
        .map_err(|reason| format!("kernel '{name}' failed: {reason}"))
}
