//! The reference interpreter: it runs the work-items of a group one at a time, from barrier to
//! barrier, on real addresses.
//!
//! A [`Program`] is the reachable IR flattened to one-lane steps over numbered registers. Nothing
//! recurses, so each value and each slot has one fixed place per work-item, and the call stack
//! holds return points alone. A work-item that has returned is left out of later barriers, and
//! those that wait all go on, whichever barrier each has reached. A program with [sub-groups](sub_group)
//! also stops wherever their work-items meet.

#![allow(unsafe_code)]

pub mod access;
mod machine;
mod memory;
mod sub_group;
mod translate;

use std::ops::Range;

use self::machine::{Environment, Stop, WorkItem};
use self::memory::{Arena, Layout};
use self::translate::{Instruction, Register, Seed};
use crate::abi::NdRange;
use crate::{Function, Kernel, Module, ParamKind, Space, SubGroupUse};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("`{0}` is declared but not defined")]
    Undefined(String),
    #[error("there is not enough memory for the private and local variables")]
    OutOfMemory,
}

pub struct Launch<'a> {
    pub range: NdRange,
    /// The bits of each argument, zero-extended. For a `local` pointer, the size in bytes.
    pub args: &'a [u64],
    /// The address of each global of the module, by index. Those of local ones are not read.
    pub globals: &'a [u64],
    /// Takes the address of the format and the cells, and gives what `printf` returns.
    pub printf: &'a dyn Fn(u64, &[u64]) -> i32,
}

/// A function and all that it calls, ready to run on any number of threads.
#[derive(Default)]
pub struct Program {
    /// The root function starts at step 0.
    steps: Vec<Instruction>,
    /// Operands of the steps that have more than three.
    lists: Vec<Register>,
    registers: u32,
    /// The registers that hold constants and addresses of variables.
    seeds: Vec<(Register, Seed)>,
    /// A register for each lane of each parameter, and of each result.
    params: Vec<Register>,
    results: Vec<Register>,
    /// The parameters whose argument is a size of local memory.
    local_params: Vec<usize>,
    private: Layout,
    local: Layout,
    sub_groups: SubGroupUse,
    sub_group_size: u8,
}

impl Program {
    /// Prepares a kernel of a verified module.
    pub fn kernel(module: &Module, kernel: &Kernel) -> Result<Self, Error> {
        let is_local =
            |&index: &usize| kernel.params[index].kind == ParamKind::Pointer(Space::Local);
        let local_params = (0..kernel.params.len()).filter(is_local).collect();
        let program = Self::function(module, &module.functions[kernel.function])?;
        Ok(Self { local_params, sub_group_size: kernel.sub_group_size(), ..program })
    }

    /// Prepares a verified function with any lane counts. It need not be in `module`, which
    /// supplies its callees and globals.
    pub fn function(module: &Module, func: &Function) -> Result<Self, Error> {
        translate::translate(module, func)
    }

    /// Runs the groups with these linear indices, in which dimension 0 varies fastest.
    ///
    /// # Safety
    /// Every access that the kernel makes must be valid.
    pub unsafe fn run(&self, launch: &Launch, groups: Range<u64>) -> Result<(), Error> {
        assert_eq!(launch.args.len(), self.params.len(), "one argument for each parameter");
        let mut layout = self.local;
        let mut args = launch.args.to_vec();
        self.local_params.iter().for_each(|&index| args[index] = layout.place(args[index], 128));
        let local = Arena::new(layout)?;
        self.local_params.iter().for_each(|&index| args[index] += local.address());

        let NdRange { global, local: size, .. } = launch.range;
        let (mut idle, mut waiting): (Vec<WorkItem>, Vec<WorkItem>) = (Vec::new(), Vec::new());
        for index in groups {
            let group = coordinates(index, launch.range.groups());
            let size = std::array::from_fn(|d| size[d].min(global[d] - group[d] * size[d]));
            let environment =
                Environment { launch, group, size, sub_group_size: self.sub_group_size.into() };
            let start = |id: u64, idle: &mut Vec<WorkItem>| {
                let new = || WorkItem::new(self, &args, launch.globals, local.address());
                let mut item = idle.pop().map_or_else(new, Ok)?;
                item.restart(coordinates(id, size));
                Ok(item)
            };
            if self.sub_groups != SubGroupUse::None {
                let items = (0..size.iter().product()).map(|id| start(id, &mut idle));
                let items = items.collect::<Result<Vec<WorkItem>, Error>>()?;
                let in_step = self.sub_groups == SubGroupUse::LockStep;
                let width = if in_step { self.sub_group_size.into() } else { 1 };
                // SAFETY: the caller vouches for the kernel's accesses.
                idle.extend(unsafe { sub_group::run(self, &environment, items, width) });
                continue;
            }
            let advance = |mut item: WorkItem, idle: &mut Vec<WorkItem>| {
                // SAFETY: the caller vouches for the kernel's accesses.
                if unsafe { item.resume(self, &environment) } == Stop::Barrier {
                    return Some(item);
                }
                idle.push(item);
                None
            };
            for id in 0..size.iter().product() {
                waiting.extend(advance(start(id, &mut idle)?, &mut idle));
            }
            while !waiting.is_empty() {
                waiting = waiting.into_iter().filter_map(|item| advance(item, &mut idle)).collect();
            }
        }
        Ok(())
    }

    /// Runs the function once. Arguments and results are lists of lanes, one value after another.
    /// Lanes that the IR leaves unspecified are zero.
    ///
    /// # Safety
    /// Every access and host call that the function makes must be valid.
    pub unsafe fn call(&self, args: &[u64], globals: &[u64]) -> Result<Vec<u64>, Error> {
        assert_eq!(args.len(), self.params.len(), "one argument for each lane of each parameter");
        let range = NdRange { dims: 1, offset: [0; 3], global: [1; 3], local: [1; 3] };
        let launch = Launch { range, args, globals, printf: &|_, _| 0 };
        let environment = Environment {
            launch: &launch,
            group: [0; 3],
            size: [1; 3],
            sub_group_size: self.sub_group_size.into(),
        };
        let local = Arena::new(self.local)?;
        let mut item = WorkItem::new(self, args, globals, local.address())?;
        // SAFETY: the caller vouches for the function's accesses.
        while let Stop::Barrier = unsafe { item.resume(self, &environment) } {}
        Ok(self.results.iter().map(|&register| item.read(register)).collect())
    }
}

/// [`Program::call`] for a function that has no calls and no globals.
///
/// # Safety
/// Every access and host call that the function makes must be valid.
pub unsafe fn call(func: &Function, args: &[u64]) -> Result<Vec<u64>, Error> {
    // SAFETY: passed on to the caller.
    unsafe { Program::function(&Module::default(), func)?.call(args, &[]) }
}

fn coordinates(index: u64, size: [u64; 3]) -> [u64; 3] {
    [index % size[0], index / size[0] % size[1], index / size[0] / size[1]]
}
