//! What the user sets on a kernel before a launch: its arguments, and what else it may reach.

use std::ffi::c_void;
use std::sync::{Arc, Weak};

use heddle_runtime::compiler::ir::{AccessQualifier, ParamKind, Space};
use heddle_runtime::{Argument, Command, Grid};
use opencl_sys as cl;

use super::context::Context;
use super::kernel::Kernel;
use super::memory::{Memory, Storage};
use super::queue::Queue;
use super::sampler::Sampler;
use crate::ffi::{ClResult, In, Kind, Object, Ref, ensure, locked};

#[derive(Clone)]
pub(crate) enum Binding {
    Unset,
    Value(Argument),
    /// The specification forbids a kernel to keep its arguments alive.
    Memory(Weak<Object<Memory>>),
    /// A pointer into shared memory. Its allocation is looked up for each launch, since the address
    /// may have been freed and handed out again with another size.
    Shared(usize),
}

impl Binding {
    /// For the arguments of `clSetKernelArg`.
    pub fn new(kernel: &Kernel, index: u32, size: usize, value: In<c_void>) -> ClResult<Self> {
        let in_context = |context: &Ref<Context>| {
            ensure(context.is(&kernel.program.context), cl::CL_INVALID_CONTEXT)
        };
        let handle = || {
            ensure(size == size_of::<cl::cl_mem>(), cl::CL_INVALID_ARG_SIZE)?;
            ClResult::Ok(value.cast::<*mut c_void>().read().unwrap_or_default())
        };
        let argument = match kernel.param(index)?.kind {
            ParamKind::Scalar { size: wanted } | ParamKind::Aggregate { size: wanted, .. } => {
                ensure(!value.is_null(), cl::CL_INVALID_ARG_VALUE)?;
                ensure(size == wanted as usize, cl::CL_INVALID_ARG_SIZE)?;
                Argument::Bytes(value.bytes(size).unwrap_or_default().to_vec())
            }
            ParamKind::Pointer(Space::Local) => {
                ensure(value.is_null(), cl::CL_INVALID_ARG_VALUE)?;
                Argument::Local(size as u64)
            }
            ParamKind::Pointer(_) if handle()?.is_null() => Argument::Null,
            ParamKind::Pointer(_) => {
                let memory = Memory::get(handle()?)?;
                in_context(&memory.context)?;
                memory.buffer()?;
                return Ok(Self::Memory(Arc::downgrade(&memory)));
            }
            ParamKind::Image(kind, access) => {
                let memory = Memory::get(handle()?)?;
                in_context(&memory.context)?;
                ensure(memory.image()?.shape().kind == kind, cl::CL_INVALID_MEM_OBJECT)?;
                let forbidden = match access {
                    AccessQualifier::ReadOnly => cl::CL_MEM_WRITE_ONLY,
                    AccessQualifier::WriteOnly => cl::CL_MEM_READ_ONLY,
                    AccessQualifier::ReadWrite => cl::CL_MEM_WRITE_ONLY | cl::CL_MEM_READ_ONLY,
                };
                ensure(!memory.flags.has(forbidden), cl::CL_INVALID_ARG_VALUE)?;
                return Ok(Self::Memory(Arc::downgrade(&memory)));
            }
            ParamKind::Sampler => {
                let sampler = Sampler::get(handle()?)?;
                in_context(&sampler.context)?;
                Argument::Sampler(sampler.bits)
            }
        };
        Ok(Self::Value(argument))
    }

    /// For those of `clSetKernelArgSVMPointer`.
    pub fn shared(kernel: &Kernel, index: u32, pointer: *const c_void) -> ClResult<Self> {
        let kind = kernel.param(index)?.kind;
        let takes_it = matches!(kind, ParamKind::Pointer(Space::Global | Space::Constant));
        ensure(takes_it, cl::CL_INVALID_ARG_VALUE)?;
        Ok(Self::Shared(pointer.expose_provenance()))
    }

    fn argument(&self, context: &Context) -> ClResult<Argument> {
        Ok(match self {
            Self::Unset => return Err(cl::CL_INVALID_KERNEL_ARGS.into()),
            Self::Value(argument) => argument.clone(),
            &Self::Shared(address) => {
                let allocation = context.allocations.memory_at(address);
                // SAFETY: OpenCL leaves it to the user to keep the host's memory valid for a launch.
                unsafe { Argument::shared(address as u64, allocation) }
            }
            Self::Memory(memory) => {
                match &memory.upgrade().ok_or(cl::CL_INVALID_MEM_OBJECT)?.storage {
                    Storage::Buffer(buffer) => Argument::Buffer(buffer.clone()),
                    Storage::Image(image) => Argument::Image(image.clone()),
                }
            }
        })
    }
}

#[derive(Clone)]
pub(crate) struct Bindings {
    pub arguments: Vec<Binding>,
    /// Whether the kernel follows pointers into unified memory of the host, of the device, and shared.
    indirect_kinds: [bool; 3],
    /// Single allocations into which it does.
    indirect_pointers: Vec<usize>,
}

impl Bindings {
    pub fn new(count: usize) -> Self {
        let arguments = vec![Binding::Unset; count];
        Self { arguments, indirect_kinds: [false; 3], indirect_pointers: Vec::new() }
    }

    pub fn are_complete(&self) -> bool {
        !self.arguments.iter().any(|binding| matches!(binding, Binding::Unset))
    }

    /// What the `local` arguments take.
    pub fn local_bytes(&self) -> u64 {
        self.arguments.iter().fold(0, |bytes, binding| match binding {
            Binding::Value(Argument::Local(size)) => bytes.saturating_add(*size),
            _ => bytes,
        })
    }

    /// Makes them keep their memory alive, as those of a recorded launch must.
    pub fn keep_memory(&mut self, context: &Context) -> ClResult {
        for binding in &mut self.arguments {
            if let Binding::Memory(_) | Binding::Shared(_) = binding {
                *binding = Binding::Value(binding.argument(context)?);
            }
        }
        Ok(())
    }

    /// A kernel can reach all of the host's memory without being told. What it is told only decides
    /// for which launches a blocking free waits.
    pub fn set_exec_info(
        &mut self,
        name: cl::cl_kernel_exec_info,
        size: usize,
        value: In<c_void>,
    ) -> ClResult {
        const FIRST_KIND: cl::cl_uint = cl::CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL;
        let pointers = || {
            ensure(size.is_multiple_of(size_of::<usize>()), cl::CL_INVALID_VALUE)?;
            ensure(size == 0 || !value.is_null(), cl::CL_INVALID_VALUE)?;
            ClResult::Ok(value.cast().slice(size / size_of::<usize>()).unwrap_or_default())
        };
        let flag = || {
            ensure(size == size_of::<cl::cl_bool>(), cl::CL_INVALID_VALUE)?;
            ClResult::Ok(value.cast::<cl::cl_bool>().read().ok_or(cl::CL_INVALID_VALUE)? != 0)
        };
        match name {
            cl::CL_KERNEL_EXEC_INFO_SVM_PTRS => _ = pointers()?,
            cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => _ = flag()?,
            cl::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => self.indirect_pointers = pointers()?.to_vec(),
            FIRST_KIND..=cl::CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => {
                self.indirect_kinds[(name - FIRST_KIND) as usize] = flag()?;
            }
            _ => return Err(cl::CL_INVALID_VALUE.into()),
        }
        Ok(())
    }

    /// What a launch needs of them now, so that it can be made without their lock.
    pub fn resolve(&self, context: &Context) -> ClResult<Resolved> {
        let arguments = self.arguments.iter().map(|binding| binding.argument(context));
        Ok(Resolved {
            arguments: arguments.collect::<ClResult<_>>()?,
            reaches_all: self.indirect_kinds.contains(&true),
            indirect_pointers: self.indirect_pointers.clone(),
        })
    }
}

pub(crate) struct Resolved {
    arguments: Vec<Argument>,
    reaches_all: bool,
    indirect_pointers: Vec<usize>,
}

impl Resolved {
    /// It may compile.
    pub fn launch(self, queue: &Queue, kernel: &Kernel, grid: &Grid) -> ClResult<Command> {
        let compiled = kernel.compiled_for(&queue.device)?;
        let mut command = Command::launch(&queue.runtime, compiled, grid, self.arguments)?;
        let allocations = &queue.context.allocations;
        command
            .may_reach(self.indirect_pointers.iter().filter_map(|&it| allocations.memory_at(it)));
        if self.reaches_all {
            command.may_reach_all();
        }
        Ok(command)
    }
}

pub(crate) fn set(
    kernel: cl::cl_kernel,
    index: cl::cl_uint,
    size: usize,
    value: In<c_void>,
) -> ClResult {
    let kernel = Kernel::get(kernel)?;
    let binding = Binding::new(&kernel, index, size, value)?;
    locked(&kernel.bindings).arguments[index as usize] = binding;
    Ok(())
}

pub(crate) fn set_pointer(
    kernel: cl::cl_kernel,
    index: cl::cl_uint,
    pointer: *const c_void,
) -> ClResult {
    let kernel = Kernel::get(kernel)?;
    let binding = Binding::shared(&kernel, index, pointer)?;
    locked(&kernel.bindings).arguments[index as usize] = binding;
    Ok(())
}

pub(crate) fn set_exec_info(
    kernel: cl::cl_kernel,
    name: cl::cl_kernel_exec_info,
    size: usize,
    value: In<c_void>,
) -> ClResult {
    locked(&Kernel::get(kernel)?.bindings).set_exec_info(name, size, value)
}
