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
use crate::ffi::{ClError, ClResult, In, Info, Kind, Object, Out, Ref, cl_error, ensure, locked};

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
    "kernel",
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
    fn named(program: &Ref<Program>, executables: &[Option<Built>], name: &str) -> ClResult<Self> {
        let by_device: Vec<Option<runtime::Kernel>> =
            executables.iter().map(|executable| executable.as_ref()?.kernel(name)).collect();
        let first =
            by_device.iter().flatten().next().ok_or_else(|| missing(executables, name))?.clone();
        let alike = by_device.iter().flatten().filter(|other| same_parameters(&first, other));
        let everywhere = alike.count() == executables.iter().flatten().count();
        ensure!(
            everywhere,
            CL_INVALID_KERNEL_DEFINITION,
            "kernel '{name}' differs between the program's devices"
        );
        Ok(Self::new(program, first, by_device))
    }

    pub fn compiled_for(&self, device: &Device) -> ClResult<&runtime::Kernel> {
        let nearest = self.program.lineage(device).next();
        let compiled = nearest.and_then(|index| self.by_device[index].as_ref());
        compiled.ok_or_else(|| {
            let name = &self.compiled.info().name;
            cl_error!(
                CL_INVALID_PROGRAM_EXECUTABLE,
                "kernel '{name}' was not built for this device"
            )
        })
    }

    /// For queries, which have an answer also on a device without an executable.
    pub fn compiled_or_any(&self, device: &Device) -> &runtime::Kernel {
        self.compiled_for(device).unwrap_or(&self.compiled)
    }

    pub fn param(&self, index: cl::cl_uint) -> ClResult<&Param> {
        let info = self.compiled.info();
        info.params.get(index as usize).ok_or_else(|| {
            let (name, count) = (&info.name, info.params.len());
            cl_error!(
                CL_INVALID_ARG_INDEX,
                "the index is {index}, and kernel '{name}' has {count} arguments"
            )
        })
    }

    /// Makes the error's reason name an argument, which exists.
    pub fn about_argument(&self, index: cl::cl_uint, error: ClError) -> ClError {
        let info = self.compiled.info();
        let Param { name, type_name, .. } = &info.params[index as usize];
        error.about(format_args!("argument {index} ({type_name} {name}) of kernel '{}'", info.name))
    }

    /// Null is allowed if there is only one device.
    pub fn device(&self, device: cl::cl_device_id) -> ClResult<Ref<Device>> {
        if device.is_null() && self.program.devices.len() == 1 {
            return Ok(self.program.devices[0].clone());
        }
        find_device(&self.program.devices, device)
    }
}

/// The error for a kernel that is in none of the executables, with the names that may be meant.
fn missing(executables: &[Option<Built>], name: &str) -> ClError {
    const MOST_NAMES: usize = 8;
    let Some(executable) = executables.iter().flatten().next() else {
        return cl_error!(CL_INVALID_KERNEL_NAME, "the program has no kernel '{name}'");
    };
    // The log of a SPIR-V module tells of the kernels that the device cannot run.
    let left_out = format!("'{name}' is left out");
    if let Some(line) = executable.log().to_string().lines().find(|line| line.contains(&left_out)) {
        return cl_error!(CL_INVALID_KERNEL_NAME, "{line}");
    }
    let mut names: Vec<String> = executable.kernels().map(|it| it.info().name.clone()).collect();
    names.sort_by_cached_key(|other| strsim::damerau_levenshtein(name, other));
    let others = match names.len() {
        0 => "it has none at all".to_owned(),
        1..=MOST_NAMES => format!("it has '{}'", names.join("', '")),
        count => format!("the nearest of its {count} are '{}'", names[..MOST_NAMES].join("', '")),
    };
    cl_error!(CL_INVALID_KERNEL_NAME, "the program has no kernel '{name}'; {others}")
}

fn same_parameters(a: &runtime::Kernel, b: &runtime::Kernel) -> bool {
    let (a, b) = (&a.info().params, &b.info().params);
    a.len() == b.len()
        && a.iter().zip(b).all(|(a, b)| a.kind == b.kind && a.type_name == b.type_name)
}

pub(crate) fn create(program: cl::cl_program, name: In<c_char>) -> ClResult<cl::cl_kernel> {
    let program = Program::get(program)?;
    program.executable()?;
    let executables = program.executables();
    let name = name.text().ok_or_else(|| ClError::null("kernel_name"))?;
    Ok(Kernel::named(&program, &executables, &name)?.publish())
}

/// A kernel that differs between devices is left out.
pub(crate) fn create_all(
    program: cl::cl_program,
    capacity: cl::cl_uint,
    kernels: Out<cl::cl_kernel>,
    count: Out<cl::cl_uint>,
) -> ClResult {
    let program = Program::get(program)?;
    let (first, executables) = (program.executable()?, program.executables());
    let mut found = Vec::new();
    for kernel in first.kernels() {
        if let Ok(kernel) = Kernel::named(&program, &executables, &kernel.info().name) {
            found.push(kernel.register());
        }
    }
    let total = found.len() as cl::cl_uint;
    ensure!(
        kernels.is_null() || capacity >= total,
        CL_INVALID_VALUE,
        "num_kernels is {capacity}, and the program has {total}"
    );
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
        _ => return Err(ClError::unknown_query(name)),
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
        _ => return Err(ClError::unknown_query(name)),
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
    ensure!(
        available,
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
        "the program was not built from source with -cl-kernel-arg-info"
    );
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
        _ => return Err(ClError::unknown_query(name)),
    })
}
