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
use crate::ffi::{ClResult, In, Kind, Object, bail, cl_error, ensure, locked};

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
        let kind = kernel.param(index)?.kind;
        let binding = Self::of_kind(kind, &kernel.program.context, size, value);
        binding.map_err(|error| kernel.about_argument(index, error))
    }

    fn of_kind(
        kind: ParamKind,
        context: &Context,
        size: usize,
        value: In<c_void>,
    ) -> ClResult<Self> {
        let check_size = |wanted: usize| {
            ensure!(
                size == wanted,
                CL_INVALID_ARG_SIZE,
                "it takes {wanted} bytes, and arg_size is {size}"
            );
            Ok(())
        };
        let handle = || {
            check_size(size_of::<cl::cl_mem>())?;
            ClResult::Ok(value.cast::<*mut c_void>().read().unwrap_or_default())
        };
        let memory = || {
            let memory = Memory::get(handle()?)?;
            context.check_owns(&memory.context, Memory::NOUN).map(|()| memory)
        };
        let argument = match kind {
            ParamKind::Scalar { size: wanted } | ParamKind::Aggregate { size: wanted, .. } => {
                ensure!(!value.is_null(), CL_INVALID_ARG_VALUE, "arg_value is null");
                check_size(wanted as usize)?;
                Argument::Bytes(value.bytes(size).unwrap_or_default().to_vec())
            }
            ParamKind::Pointer(Space::Local) => {
                ensure!(
                    value.is_null(),
                    CL_INVALID_ARG_VALUE,
                    "local memory takes only a size, so arg_value must be null"
                );
                Argument::Local(size as u64)
            }
            ParamKind::Pointer(_) if handle()?.is_null() => Argument::Null,
            ParamKind::Pointer(_) => {
                let memory = memory()?;
                memory.buffer()?;
                return Ok(Self::Memory(Arc::downgrade(&memory)));
            }
            ParamKind::Image(kind, access) => {
                let memory = memory()?;
                let given = memory.image()?.shape().kind;
                ensure!(given == kind, CL_INVALID_MEM_OBJECT, "the image is an {given:?}");
                let (may_read, may_write) = (
                    !memory.flags.has(cl::CL_MEM_WRITE_ONLY),
                    !memory.flags.has(cl::CL_MEM_READ_ONLY),
                );
                ensure!(
                    may_read || access == AccessQualifier::WriteOnly,
                    CL_INVALID_ARG_VALUE,
                    "the kernel may read it, and the image is CL_MEM_WRITE_ONLY"
                );
                ensure!(
                    may_write || access == AccessQualifier::ReadOnly,
                    CL_INVALID_ARG_VALUE,
                    "the kernel may write it, and the image is CL_MEM_READ_ONLY"
                );
                return Ok(Self::Memory(Arc::downgrade(&memory)));
            }
            ParamKind::Sampler => {
                let sampler = Sampler::get(handle()?)?;
                context.check_owns(&sampler.context, Sampler::NOUN)?;
                Argument::Sampler(sampler.bits)
            }
        };
        Ok(Self::Value(argument))
    }

    /// For those of `clSetKernelArgSVMPointer`.
    pub fn shared(kernel: &Kernel, index: u32, pointer: *const c_void) -> ClResult<Self> {
        if !matches!(kernel.param(index)?.kind, ParamKind::Pointer(Space::Global | Space::Constant))
        {
            let error = cl_error!(CL_INVALID_ARG_VALUE, "it is no global or constant pointer");
            return Err(kernel.about_argument(index, error));
        }
        Ok(Self::Shared(pointer.expose_provenance()))
    }

    /// What this binding of the kernel's parameter stands for now.
    fn argument(&self, kernel: &Kernel, index: usize) -> ClResult<Argument> {
        let refuse = |error| Err(kernel.about_argument(index as u32, error));
        match self {
            Self::Unset => refuse(cl_error!(CL_INVALID_KERNEL_ARGS, "it has not been set")),
            Self::Value(argument) => Ok(argument.clone()),
            &Self::Shared(address) => {
                let allocation = kernel.program.context.allocations.memory_at(address);
                // SAFETY: OpenCL leaves it to the user to keep the host's memory valid for a launch.
                Ok(unsafe { Argument::shared(address as u64, allocation) })
            }
            Self::Memory(memory) => match memory.upgrade().as_ref().map(|it| &it.storage) {
                Some(Storage::Buffer(buffer)) => Ok(Argument::Buffer(buffer.clone())),
                Some(Storage::Image(image)) => Ok(Argument::Image(image.clone())),
                None => {
                    refuse(cl_error!(CL_INVALID_MEM_OBJECT, "its memory object has been released"))
                }
            },
        }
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
    pub fn keep_memory(&mut self, kernel: &Kernel) -> ClResult {
        for (index, binding) in self.arguments.iter_mut().enumerate() {
            if let Binding::Memory(_) | Binding::Shared(_) = binding {
                *binding = Binding::Value(binding.argument(kernel, index)?);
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
            ensure!(
                size.is_multiple_of(size_of::<usize>()),
                CL_INVALID_VALUE,
                "{size} bytes are no whole number of pointers"
            );
            ensure!(size == 0 || !value.is_null(), CL_INVALID_VALUE, "param_value is null");
            ClResult::Ok(value.cast().slice(size / size_of::<usize>()).unwrap_or_default())
        };
        let flag = || {
            ensure!(
                size == size_of::<cl::cl_bool>(),
                CL_INVALID_VALUE,
                "{size} bytes are not the size of a cl_bool"
            );
            ClResult::Ok(value.cast::<cl::cl_bool>().required("param_value")? != 0)
        };
        match name {
            cl::CL_KERNEL_EXEC_INFO_SVM_PTRS => _ = pointers()?,
            cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => _ = flag()?,
            cl::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => self.indirect_pointers = pointers()?.to_vec(),
            FIRST_KIND..=cl::CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => {
                self.indirect_kinds[(name - FIRST_KIND) as usize] = flag()?;
            }
            _ => bail!(CL_INVALID_VALUE, "param_name {name:#x} is unknown"),
        }
        Ok(())
    }

    /// What a launch needs of them now, so that it can be made without their lock.
    pub fn resolve(&self, kernel: &Kernel) -> ClResult<Resolved> {
        let arguments = self
            .arguments
            .iter()
            .enumerate()
            .map(|(index, binding)| binding.argument(kernel, index));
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
