//! Kernel objects.

use std::ffi::c_char;
use std::sync::Mutex;
use std::sync::atomic::Ordering;

use heddle_runtime as runtime;
use heddle_runtime::compiler::ir::{AccessQualifier, Param, ParamKind, Space};
use heddle_runtime::limits;
use opencl_sys as cl;

use super::arguments::Bindings;
use super::context::find_device;
use super::device::Device;
use super::device_info::PREFERRED_GROUP_MULTIPLE;
use super::kind;
use super::program::Program;
use super::program_build::Built;
use crate::ffi::{ClResult, In, Info, Kind, Object, Out, Ref, ensure, locked};

pub(crate) struct Kernel {
    pub program: Ref<Program>,
    /// That of the first device that has one. The others have the same parameters.
    compiled: runtime::Kernel,
    /// One for each of the program's devices.
    by_device: Vec<Option<runtime::Kernel>>,
    pub bindings: Mutex<Bindings>,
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
        let bindings = Mutex::new(Bindings::new(compiled.info().params.len()));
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

    /// For queries, which have an answer also on a device without an executable.
    pub fn compiled_or_any(&self, device: &Device) -> &runtime::Kernel {
        self.compiled_for(device).unwrap_or(&self.compiled)
    }

    pub fn param(&self, index: cl::cl_uint) -> ClResult<&Param> {
        Ok(self.compiled.info().params.get(index as usize).ok_or(cl::CL_INVALID_ARG_INDEX)?)
    }

    /// Null is allowed if there is only one device.
    pub fn device(&self, device: cl::cl_device_id) -> ClResult<Ref<Device>> {
        if device.is_null() && self.program.devices.len() == 1 {
            return Ok(self.program.devices[0].clone());
        }
        find_device(&self.program.devices, device)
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
    let compiled = kernel.compiled_or_any(&device);
    let required = compiled.info().required_local_size;
    Ok(match name {
        cl::CL_KERNEL_WORK_GROUP_SIZE => limits::GROUP_SIZE.into(),
        cl::CL_KERNEL_COMPILE_WORK_GROUP_SIZE => Info::list(&required.unwrap_or_default()),
        cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => PREFERRED_GROUP_MULTIPLE.into(),
        cl::CL_KERNEL_LOCAL_MEM_SIZE => {
            compiled.local_bytes().saturating_add(locked(&kernel.bindings).local_bytes()).into()
        }
        // Zero would promise that nothing spills, and there is no machine code before a launch.
        cl::CL_KERNEL_SPILL_MEM_SIZE_INTEL => compiled.private_bytes().max(1).into(),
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
