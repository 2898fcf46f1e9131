//! Kernel objects and their arguments.

use std::ffi::{c_char, c_void};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, Weak};

use heddle_runtime as runtime;
use heddle_runtime::compiler::ir::{AccessQualifier, Param, ParamKind, Space};
use heddle_runtime::{Argument, limits};
use opencl_sys as cl;

use super::context::find_device;
use super::device::Device;
use super::device_info::PREFERRED_GROUP_MULTIPLE;
use super::memory::{Memory, Storage};
use super::program::Program;
use super::program_build::Built;
use super::sampler::Sampler;
use super::{kind, svm};
use crate::ffi::{ClResult, In, Info, Kind, Object, Out, Ref, ensure, locked};

#[derive(Clone)]
enum Binding {
    Unset,
    Value(Argument),
    /// The specification forbids a kernel to keep its arguments alive.
    Memory(Weak<Object<Memory>>),
    /// A pointer into shared virtual memory. Its allocation is looked up for each launch, since the
    /// address may have been freed and handed out again with another size.
    Shared(usize),
}

pub(crate) struct Kernel {
    pub program: Ref<Program>,
    /// That of the first device that has one. The others have the same parameters.
    compiled: runtime::Kernel,
    /// One for each of the program's devices.
    by_device: Vec<Option<runtime::Kernel>>,
    bindings: Mutex<Vec<Binding>>,
}

kind!(
    Kernel,
    cl::CL_INVALID_KERNEL,
    fn destroy(&mut self, _: cl::cl_kernel) {
        self.program.kernels.fetch_sub(1, Ordering::Relaxed);
    }
);

impl Kernel {
    fn new(
        program: &Ref<Program>,
        compiled: runtime::Kernel,
        by_device: Vec<Option<runtime::Kernel>>,
    ) -> Self {
        program.kernels.fetch_add(1, Ordering::Relaxed);
        let bindings = Mutex::new(vec![Binding::Unset; compiled.info().params.len()]);
        Self { program: program.clone(), compiled, by_device, bindings }
    }

    /// Each of the program's executables must have the kernel, with the same parameters.
    fn find(program: &Ref<Program>, executables: &[Option<Built>], name: &str) -> ClResult<Self> {
        let by_device: Vec<Option<runtime::Kernel>> =
            executables.iter().map(|executable| executable.as_ref()?.kernel(name)).collect();
        let first = by_device.iter().flatten().next().ok_or(cl::CL_INVALID_KERNEL_NAME)?.clone();
        let alike = by_device.iter().flatten().filter(|other| same_parameters(&first, other));
        let everywhere = alike.count() == executables.iter().flatten().count();
        ensure(everywhere, cl::CL_INVALID_KERNEL_DEFINITION)?;
        Ok(Self::new(program, first, by_device))
    }

    pub fn compiled_for(&self, device: &Device) -> ClResult<&runtime::Kernel> {
        let nearest = self.program.lineage(device).next();
        let compiled = nearest.and_then(|index| self.by_device[index].as_ref());
        Ok(compiled.ok_or(cl::CL_INVALID_PROGRAM_EXECUTABLE)?)
    }

    fn param(&self, index: cl::cl_uint) -> ClResult<&Param> {
        Ok(self.compiled.info().params.get(index as usize).ok_or(cl::CL_INVALID_ARG_INDEX)?)
    }

    /// The arguments as they are now.
    pub fn arguments(&self) -> ClResult<Vec<Argument>> {
        let resolve = |binding: &Binding| match binding {
            Binding::Unset => Err(cl::CL_INVALID_KERNEL_ARGS.into()),
            Binding::Value(argument) => Ok(argument.clone()),
            &Binding::Shared(address) => {
                let pointer = std::ptr::without_provenance(address);
                let allocation = svm::allocation(&self.program.context, pointer);
                // SAFETY: OpenCL leaves it to the user to keep shared memory valid for a launch.
                Ok(unsafe { Argument::shared(address as u64, allocation) })
            }
            Binding::Memory(memory) => {
                Ok(match &memory.upgrade().ok_or(cl::CL_INVALID_MEM_OBJECT)?.storage {
                    Storage::Buffer(buffer) => Argument::Buffer(buffer.clone()),
                    Storage::Image(image) => Argument::Image(image.clone()),
                })
            }
        };
        locked(&self.bindings).iter().map(resolve).collect()
    }

    fn local_bytes(&self, compiled: &runtime::Kernel) -> u64 {
        let add = |bytes: u64, binding: &Binding| match binding {
            Binding::Value(Argument::Local(size)) => bytes.saturating_add(*size),
            _ => bytes,
        };
        locked(&self.bindings).iter().fold(compiled.local_bytes(), add)
    }

    /// Null is allowed if there is only one device.
    pub fn device(&self, device: cl::cl_device_id) -> ClResult<Ref<Device>> {
        if device.is_null() && self.program.devices.len() == 1 {
            return Ok(self.program.devices[0].clone());
        }
        find_device(&self.program.devices, device)
    }

    fn memory(&self, handle: cl::cl_mem) -> ClResult<Ref<Memory>> {
        let memory = Memory::get(handle)?;
        ensure(memory.context.is(&self.program.context), cl::CL_INVALID_MEM_OBJECT).map(|()| memory)
    }

    fn bind(&self, kind: ParamKind, size: usize, value: In<c_void>) -> ClResult<Binding> {
        let handle = || {
            ensure(size == size_of::<cl::cl_mem>(), cl::CL_INVALID_ARG_SIZE)?;
            ClResult::Ok(value.cast::<*mut c_void>().read())
        };
        let argument = match kind {
            ParamKind::Scalar { size: wanted } | ParamKind::Aggregate { size: wanted, .. } => {
                ensure(!value.is_null(), cl::CL_INVALID_ARG_VALUE)?;
                ensure(size == wanted as usize, cl::CL_INVALID_ARG_SIZE)?;
                Argument::Bytes(value.bytes(size).unwrap_or_default().to_vec())
            }
            ParamKind::Pointer(Space::Local) => {
                ensure(value.is_null(), cl::CL_INVALID_ARG_VALUE)?;
                ensure(size > 0, cl::CL_INVALID_ARG_SIZE)?;
                Argument::Local(size as u64)
            }
            ParamKind::Pointer(_) => match handle()?.filter(|handle| !handle.is_null()) {
                None => Argument::Null,
                Some(handle) => {
                    let memory = self.memory(handle)?;
                    memory.buffer()?;
                    return Ok(Binding::Memory(Arc::downgrade(&memory)));
                }
            },
            ParamKind::Image(kind, access) => {
                let memory = self.memory(handle()?.ok_or(cl::CL_INVALID_ARG_VALUE)?)?;
                ensure(memory.image()?.shape().kind == kind, cl::CL_INVALID_MEM_OBJECT)?;
                let forbidden = match access {
                    AccessQualifier::ReadOnly => cl::CL_MEM_WRITE_ONLY,
                    AccessQualifier::WriteOnly => cl::CL_MEM_READ_ONLY,
                    AccessQualifier::ReadWrite => cl::CL_MEM_WRITE_ONLY | cl::CL_MEM_READ_ONLY,
                };
                ensure(!memory.flags.has(forbidden), cl::CL_INVALID_ARG_VALUE)?;
                return Ok(Binding::Memory(Arc::downgrade(&memory)));
            }
            ParamKind::Sampler => {
                let sampler = Sampler::get(handle()?.unwrap_or_default())?;
                ensure(sampler.context.is(&self.program.context), cl::CL_INVALID_SAMPLER)?;
                Argument::Sampler(sampler.bits)
            }
        };
        Ok(Binding::Value(argument))
    }
}

fn same_parameters(a: &runtime::Kernel, b: &runtime::Kernel) -> bool {
    let (a, b) = (&a.info().params, &b.info().params);
    a.len() == b.len()
        && a.iter().zip(b).all(|(a, b)| a.kind == b.kind && a.type_name == b.type_name)
}

pub(crate) fn create(program: cl::cl_program, name: In<c_char>) -> ClResult<cl::cl_kernel> {
    let program = Program::get(program)?;
    let executables = program.executables();
    ensure(executables.iter().any(Option::is_some), cl::CL_INVALID_PROGRAM_EXECUTABLE)?;
    let name = name.text().ok_or(cl::CL_INVALID_VALUE)?;
    Ok(Kernel::find(&program, &executables, &name)?.publish())
}

/// A kernel that differs between devices is left out.
pub(crate) fn create_all(
    program: cl::cl_program,
    capacity: cl::cl_uint,
    kernels: Out<cl::cl_kernel>,
    count: Out<cl::cl_uint>,
) -> ClResult {
    let program = Program::get(program)?;
    let executables = program.executables();
    let first = executables.iter().flatten().next().ok_or(cl::CL_INVALID_PROGRAM_EXECUTABLE)?;
    let mut found = Vec::new();
    for kernel in first.kernels() {
        if let Ok(kernel) = Kernel::find(&program, &executables, &kernel.info().name) {
            found.push(kernel.register());
        }
    }
    let total = found.len() as cl::cl_uint;
    ensure(kernels.is_null() || capacity >= total, cl::CL_INVALID_VALUE)?;
    kernels.set_all(found.into_iter().map(Object::into_handle));
    count.set(total);
    Ok(())
}

pub(crate) fn clone(kernel: cl::cl_kernel) -> ClResult<cl::cl_kernel> {
    let kernel = Kernel::get(kernel)?;
    let copy = Kernel::new(&kernel.program, kernel.compiled.clone(), kernel.by_device.clone());
    locked(&copy.bindings).clone_from(&locked(&kernel.bindings));
    Ok(copy.publish())
}

pub(crate) fn set_arg(
    kernel: cl::cl_kernel,
    index: cl::cl_uint,
    size: usize,
    value: In<c_void>,
) -> ClResult {
    let kernel = Kernel::get(kernel)?;
    let binding = kernel.bind(kernel.param(index)?.kind, size, value)?;
    locked(&kernel.bindings)[index as usize] = binding;
    Ok(())
}

pub(crate) fn set_svm_arg(
    kernel: cl::cl_kernel,
    index: cl::cl_uint,
    pointer: *const c_void,
) -> ClResult {
    let kernel = Kernel::get(kernel)?;
    let kind = kernel.param(index)?.kind;
    let shared = matches!(kind, ParamKind::Pointer(Space::Global | Space::Constant));
    ensure(shared, cl::CL_INVALID_ARG_VALUE)?;
    locked(&kernel.bindings)[index as usize] = Binding::Shared(pointer.expose_provenance());
    Ok(())
}

/// A kernel can reach all of the host's memory without being told, so this only checks.
pub(crate) fn set_exec_info(
    kernel: cl::cl_kernel,
    name: cl::cl_kernel_exec_info,
    size: usize,
    value: In<c_void>,
) -> ClResult {
    Kernel::get(kernel)?;
    let valid = match name {
        cl::CL_KERNEL_EXEC_INFO_SVM_PTRS => size.is_multiple_of(size_of::<*const c_void>()),
        cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => size == size_of::<cl::cl_bool>(),
        _ => false,
    };
    ensure(valid && (size == 0 || !value.is_null()), cl::CL_INVALID_VALUE)
}

pub(crate) fn get_info(kernel: cl::cl_kernel, name: cl::cl_kernel_info) -> ClResult<Info> {
    let kernel = Kernel::get(kernel)?;
    let info = kernel.compiled.info();
    Ok(match name {
        cl::CL_KERNEL_FUNCTION_NAME => Info::text(&info.name),
        cl::CL_KERNEL_NUM_ARGS => (info.params.len() as u32).into(),
        cl::CL_KERNEL_REFERENCE_COUNT => kernel.reference_count().into(),
        cl::CL_KERNEL_CONTEXT => kernel.program.context.handle().into(),
        cl::CL_KERNEL_PROGRAM => kernel.program.handle().into(),
        cl::CL_KERNEL_ATTRIBUTES => Info::text(&info.attributes),
        _ => return Err(cl::CL_INVALID_VALUE.into()),
    })
}

pub(crate) fn get_group_info(
    kernel: cl::cl_kernel,
    device: cl::cl_device_id,
    name: cl::cl_kernel_work_group_info,
) -> ClResult<Info> {
    let kernel = Kernel::get(kernel)?;
    let device = kernel.device(device)?;
    let compiled = kernel.compiled_for(&device).unwrap_or(&kernel.compiled);
    let required = compiled.info().required_local_size;
    Ok(match name {
        cl::CL_KERNEL_WORK_GROUP_SIZE => limits::GROUP_SIZE.into(),
        cl::CL_KERNEL_COMPILE_WORK_GROUP_SIZE => Info::list(&required.unwrap_or_default()),
        cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => PREFERRED_GROUP_MULTIPLE.into(),
        cl::CL_KERNEL_LOCAL_MEM_SIZE => kernel.local_bytes(compiled).into(),
        cl::CL_KERNEL_PRIVATE_MEM_SIZE => compiled.private_bytes().into(),
        _ => return Err(cl::CL_INVALID_VALUE.into()),
    })
}

pub(crate) fn get_arg_info(
    kernel: cl::cl_kernel,
    index: cl::cl_uint,
    name: cl::cl_kernel_arg_info,
) -> ClResult<Info> {
    let kernel = Kernel::get(kernel)?;
    let param = kernel.param(index)?;
    let available = kernel.program.executable()?.offers_argument_info();
    ensure(available, cl::CL_KERNEL_ARG_INFO_NOT_AVAILABLE)?;
    Ok(match name {
        cl::CL_KERNEL_ARG_NAME => Info::text(&param.name),
        cl::CL_KERNEL_ARG_TYPE_NAME => Info::text(&param.type_name),
        cl::CL_KERNEL_ARG_ADDRESS_QUALIFIER => Info::from(match param.kind {
            ParamKind::Pointer(Space::Local) => cl::CL_KERNEL_ARG_ADDRESS_LOCAL,
            ParamKind::Pointer(Space::Constant) => cl::CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ParamKind::Pointer(_) | ParamKind::Image(..) => cl::CL_KERNEL_ARG_ADDRESS_GLOBAL,
            _ => cl::CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        cl::CL_KERNEL_ARG_ACCESS_QUALIFIER => Info::from(match param.kind {
            ParamKind::Image(_, AccessQualifier::ReadOnly) => cl::CL_KERNEL_ARG_ACCESS_READ_ONLY,
            ParamKind::Image(_, AccessQualifier::WriteOnly) => cl::CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            ParamKind::Image(_, AccessQualifier::ReadWrite) => cl::CL_KERNEL_ARG_ACCESS_READ_WRITE,
            _ => cl::CL_KERNEL_ARG_ACCESS_NONE,
        }),
        cl::CL_KERNEL_ARG_TYPE_QUALIFIER => {
            let bits = [
                (param.qualifiers.constant, cl::CL_KERNEL_ARG_TYPE_CONST),
                (param.qualifiers.restrict, cl::CL_KERNEL_ARG_TYPE_RESTRICT),
                (param.qualifiers.volatile, cl::CL_KERNEL_ARG_TYPE_VOLATILE),
            ];
            bits.iter().filter(|bit| bit.0).map(|bit| u64::from(bit.1)).sum::<u64>().into()
        }
        _ => return Err(cl::CL_INVALID_VALUE.into()),
    })
}
