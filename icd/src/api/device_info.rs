//! `clGetDeviceInfo`. What depends on the language comes from the front end's lists.

use std::hash::BuildHasher;

use heddle_runtime::compiler::ir::abi::SUB_GROUP_SIZES;
use heddle_runtime::compiler::{DRIVER_VERSION, front, spirv};
use heddle_runtime::limits;
use heddle_runtime::os::{Machine, clock_resolution_nanos};
use opencl_sys as cl;

use super::device::Device;
use super::platform::{self, version};
use super::{command_buffer, mutable_dispatch, queue, usm};
use crate::ffi::{ClError, ClResult, Info, Kind};

/// Kernels are vectorized across work-items, so a group of this many fills the lanes.
pub(crate) const PREFERRED_GROUP_MULTIPLE: usize = 32;

/// A vendor id is one of PCI's or one of Khronos's. This is Khronos's own, for an unknown CPU.
const KHRONOS_VENDOR_ID: u32 = 0x10000;

/// The extensions that do not concern OpenCL C.
const API_EXTENSIONS: &[&str] = &[
    "cl_intel_spirv_subgroups",
    "cl_intel_unified_shared_memory",
    "cl_khr_command_buffer",
    "cl_khr_command_buffer_mutable_dispatch",
    "cl_khr_create_command_queue",
    "cl_khr_device_uuid",
    "cl_khr_expect_assume",
    "cl_khr_extended_versioning",
    "cl_khr_il_program",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
    "cl_khr_suggested_local_work_size",
];

const ARITHMETIC: cl::cl_device_fp_config =
    cl::CL_FP_DENORM | cl::CL_FP_INF_NAN | cl::CL_FP_ROUND_TO_NEAREST | cl::CL_FP_FMA;

/// The queries of `cl_ext_float_atomics`, which `opencl-sys` lacks.
const SINGLE_ATOMICS: cl::cl_device_info = 0x4231;
const DOUBLE_ATOMICS: cl::cl_device_info = 0x4232;
const HALF_ATOMICS: cl::cl_device_info = 0x4233;
/// Loads and stores, sums, and extremes: in global memory, and 16 bits higher in local memory.
const FLOAT_ATOMICS: cl::cl_bitfield = 0b111 | 0b111 << 16;

fn extensions() -> Vec<&'static str> {
    let mut names = [front::EXTENSIONS, API_EXTENSIONS].concat();
    names.sort_unstable();
    names
}

pub(crate) fn extensions_text() -> Info {
    Info::text(extensions().join(" "))
}

pub(crate) fn extensions_with_version() -> Info {
    let version_of = |name: &str| match name {
        "cl_intel_unified_shared_memory" => version(1, 2),
        // These two are still experimental, and programs ask for the very patch that they know.
        "cl_khr_command_buffer" => version(0, 9) + 8,
        "cl_khr_command_buffer_mutable_dispatch" => version(0, 9) + 5,
        "cl_intel_subgroups_short" => version(1, 1),
        "cl_khr_integer_dot_product" => version(2, 0),
        _ => version(1, 0),
    };
    Info::named_versions(extensions().into_iter().map(|name| (name, version_of(name))))
}

pub(crate) fn has_feature(name: &str) -> bool {
    let named = |feature: &&str| feature.strip_prefix("__opencl_c_") == Some(name);
    front::FEATURES.iter().any(named)
}

/// `value` if the language has the feature, and otherwise zero.
fn with_feature<T: Default>(name: &str, value: T) -> T {
    if has_feature(name) { value } else { T::default() }
}

pub(crate) fn get_info(device: cl::cl_device_id, name: cl::cl_device_info) -> ClResult<Info> {
    let device = Device::get(device)?;
    let info = match name {
        cl::CL_DEVICE_MAX_COMPUTE_UNITS => (device.compute_units as u32).into(),
        cl::CL_DEVICE_REFERENCE_COUNT => device.reference_count().into(),
        cl::CL_DEVICE_PARENT_DEVICE => {
            device.parent.as_ref().map(|parent| parent.handle()).unwrap_or_default().into()
        }
        cl::CL_DEVICE_PARTITION_MAX_SUB_DEVICES => match device.partition_kinds() {
            [] => 0_u32.into(),
            _ => (device.compute_units as u32).into(),
        },
        cl::CL_DEVICE_PARTITION_PROPERTIES => match device.partition_kinds() {
            [] => 0_isize.into(),
            kinds => Info::list(kinds),
        },
        cl::CL_DEVICE_PARTITION_AFFINITY_DOMAIN => 0_u64.into(),
        cl::CL_DEVICE_PARTITION_TYPE => Info::list(&device.partition),
        _ => {
            let groups = [identity, execution, memory, images, arithmetic, language, absent];
            groups
                .iter()
                .find_map(|group| group(name))
                .ok_or_else(|| ClError::unknown_query(name))?
        }
    };
    Ok(info)
}

/// The same in every process that gives the same text.
fn uuid(text: &str) -> Info {
    let half = |index: u8| rustc_hash::FxBuildHasher.hash_one((index, platform::NAME, text));
    Info::list(&[half(0), half(1)])
}

fn identity(name: cl::cl_device_info) -> Option<Info> {
    Some(match name {
        cl::CL_DEVICE_TYPE => Device::kind().into(),
        cl::CL_DEVICE_PLATFORM => platform::handle().into(),
        cl::CL_DEVICE_NAME => Info::text(format!("{} on {}", platform::NAME, Machine::cpu_name())),
        cl::CL_DEVICE_VENDOR => Info::text(platform::NAME),
        cl::CL_DEVICE_VENDOR_ID => Machine::pci_vendor_id().unwrap_or(KHRONOS_VENDOR_ID).into(),
        cl::CL_DEVICE_PROFILE => Info::text(platform::PROFILE),
        cl::CL_DEVICE_VERSION => platform::version_text(),
        cl::CL_DEVICE_NUMERIC_VERSION => platform::NUMERIC_VERSION.into(),
        cl::CL_DRIVER_VERSION => Info::text(DRIVER_VERSION),
        cl::CL_DEVICE_IL_VERSION => {
            let names =
                spirv::VERSIONS.iter().map(|(major, minor)| format!("SPIR-V_{major}.{minor}"));
            Info::text(names.collect::<Vec<_>>().join(" "))
        }
        cl::CL_DEVICE_ILS_WITH_VERSION => Info::named_versions(
            spirv::VERSIONS.iter().map(|&(major, minor)| ("SPIR-V", version(major, minor))),
        ),
        cl::CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => Info::c_strings(spirv::INSTRUCTION_SETS),
        cl::CL_DEVICE_SPIRV_EXTENSIONS => Info::c_strings(spirv::EXTENSIONS),
        cl::CL_DEVICE_SPIRV_CAPABILITIES => {
            Info::list(&spirv::CAPABILITIES.iter().map(|&it| it as u32).collect::<Vec<u32>>())
        }
        cl::CL_DEVICE_EXTENSIONS => extensions_text(),
        cl::CL_DEVICE_EXTENSIONS_WITH_VERSION => extensions_with_version(),
        // The form is prescribed, and this date says "none".
        cl::CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => Info::text("v0000-01-01-00"),
        cl::CL_DEVICE_UUID_KHR => uuid(Machine::cpu_name()),
        cl::CL_DRIVER_UUID_KHR => uuid(DRIVER_VERSION),
        cl::CL_DEVICE_LUID_VALID_KHR => false.into(),
        cl::CL_DEVICE_LUID_KHR => Info::list(&[0_u8; cl::CL_LUID_SIZE_KHR]),
        cl::CL_DEVICE_NODE_MASK_KHR => 0_u32.into(),
        cl::CL_DEVICE_AVAILABLE => true.into(),
        _ => return None,
    })
}

fn execution(name: cl::cl_device_info) -> Option<Info> {
    Some(match name {
        cl::CL_DEVICE_MAX_CLOCK_FREQUENCY => Machine::megahertz().into(),
        cl::CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => 3_u32.into(),
        cl::CL_DEVICE_MAX_WORK_ITEM_SIZES => Info::list(&[limits::GROUP_SIZE; 3]),
        cl::CL_DEVICE_MAX_WORK_GROUP_SIZE => limits::GROUP_SIZE.into(),
        cl::CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => PREFERRED_GROUP_MULTIPLE.into(),
        cl::CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => true.into(),
        cl::CL_DEVICE_MAX_NUM_SUB_GROUPS => (super::sub_group::MAX_COUNT as u32).into(),
        cl::CL_DEVICE_SUB_GROUP_SIZES_INTEL => Info::list(&SUB_GROUP_SIZES.map(usize::from)),
        cl::CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => true.into(),
        cl::CL_DEVICE_MAX_PARAMETER_SIZE => 4096_usize.into(),
        cl::CL_DEVICE_EXECUTION_CAPABILITIES => {
            (cl::CL_EXEC_KERNEL | cl::CL_EXEC_NATIVE_KERNEL).into()
        }
        cl::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => queue::HOST_FLAGS.into(),
        cl::CL_DEVICE_PROFILING_TIMER_RESOLUTION => (clock_resolution_nanos() as usize).into(),
        cl::CL_DEVICE_PRINTF_BUFFER_SIZE => limits::PRINTF_BYTES.into(),
        cl::CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => true.into(),
        cl::CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => command_buffer::CAPABILITIES.into(),
        cl::CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => queue::HOST_FLAGS.into(),
        cl::CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => 0_u64.into(),
        cl::CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => mutable_dispatch::ALL_FIELDS.into(),
        _ => return None,
    })
}

fn memory(name: cl::cl_device_info) -> Option<Info> {
    Some(match name {
        cl::CL_DEVICE_ADDRESS_BITS => usize::BITS.into(),
        cl::CL_DEVICE_ENDIAN_LITTLE | cl::CL_DEVICE_HOST_UNIFIED_MEMORY => true.into(),
        cl::CL_DEVICE_ERROR_CORRECTION_SUPPORT => false.into(),
        cl::CL_DEVICE_GLOBAL_MEM_SIZE => Machine::memory_bytes().into(),
        cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE => heddle_runtime::device::max_allocation().into(),
        cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN => (limits::ALIGNMENT as u32 * 8).into(),
        cl::CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => (limits::ALIGNMENT as u32).into(),
        cl::CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => cl::CL_READ_WRITE_CACHE.into(),
        cl::CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => 64_u32.into(),
        cl::CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => Machine::cache_bytes().into(),
        // Constant memory is ordinary memory, so these two only advise.
        cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => (4_u64 << 20).into(),
        cl::CL_DEVICE_MAX_CONSTANT_ARGS => 64_u32.into(),
        cl::CL_DEVICE_LOCAL_MEM_TYPE => cl::CL_GLOBAL.into(),
        cl::CL_DEVICE_LOCAL_MEM_SIZE => limits::LOCAL_BYTES.into(),
        cl::CL_DEVICE_SVM_CAPABILITIES => (cl::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
            | cl::CL_DEVICE_SVM_FINE_GRAIN_BUFFER
            | cl::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM
            | cl::CL_DEVICE_SVM_ATOMICS)
            .into(),
        cl::CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL
            ..=cl::CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => usm::CAPABILITIES.into(),
        // Zero stands for the natural alignment of the type.
        cl::CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | cl::CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | cl::CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => 0_u32.into(),
        _ => return None,
    })
}

fn images(name: cl::cl_device_info) -> Option<Info> {
    Some(match name {
        cl::CL_DEVICE_IMAGE_SUPPORT => true.into(),
        cl::CL_DEVICE_MAX_READ_IMAGE_ARGS | cl::CL_DEVICE_MAX_WRITE_IMAGE_ARGS => 128_u32.into(),
        cl::CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            with_feature("read_write_images", 128_u32).into()
        }
        cl::CL_DEVICE_MAX_SAMPLERS => 128_u32.into(),
        cl::CL_DEVICE_IMAGE2D_MAX_WIDTH | cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT => {
            limits::IMAGE_2D.into()
        }
        cl::CL_DEVICE_IMAGE3D_MAX_WIDTH
        | cl::CL_DEVICE_IMAGE3D_MAX_HEIGHT
        | cl::CL_DEVICE_IMAGE3D_MAX_DEPTH => limits::IMAGE_3D.into(),
        cl::CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => limits::IMAGE_BUFFER.into(),
        cl::CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => limits::IMAGE_LAYERS.into(),
        // In pixels.
        cl::CL_DEVICE_IMAGE_PITCH_ALIGNMENT | cl::CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => {
            1_u32.into()
        }
        _ => return None,
    })
}

fn arithmetic(name: cl::cl_device_info) -> Option<Info> {
    let has_half = front::EXTENSIONS.contains(&"cl_khr_fp16");
    Some(match name {
        // Scalar code is what the vectorizer wants.
        cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
            1_u32.into()
        }
        cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            u32::from(has_half).into()
        }
        cl::CL_DEVICE_HALF_FP_CONFIG => if has_half { ARITHMETIC } else { 0 }.into(),
        cl::CL_DEVICE_SINGLE_FP_CONFIG => {
            (ARITHMETIC | cl::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT).into()
        }
        cl::CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => {
            (cl::CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT
                | cl::CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED)
                .into()
        }
        // No form is faster than the same arithmetic written out.
        cl::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | cl::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => {
            Info::list(&[cl::CL_FALSE; 6])
        }
        SINGLE_ATOMICS | DOUBLE_ATOMICS => FLOAT_ATOMICS.into(),
        HALF_ATOMICS => 0_u64.into(),
        // The directed roundings are those of the conversions.
        cl::CL_DEVICE_DOUBLE_FP_CONFIG => {
            (ARITHMETIC | cl::CL_FP_ROUND_TO_ZERO | cl::CL_FP_ROUND_TO_INF).into()
        }
        _ => return None,
    })
}

fn atomic_capabilities() -> cl::cl_device_atomic_capabilities {
    cl::CL_DEVICE_ATOMIC_ORDER_RELAXED
        | cl::CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
        | with_feature("atomic_order_acq_rel", cl::CL_DEVICE_ATOMIC_ORDER_ACQ_REL)
        | with_feature("atomic_order_seq_cst", cl::CL_DEVICE_ATOMIC_ORDER_SEQ_CST)
        | with_feature("atomic_scope_device", cl::CL_DEVICE_ATOMIC_SCOPE_DEVICE)
        | with_feature("atomic_scope_all_devices", cl::CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES)
}

fn language(name: cl::cl_device_info) -> Option<Info> {
    Some(match name {
        cl::CL_DEVICE_COMPILER_AVAILABLE | cl::CL_DEVICE_LINKER_AVAILABLE => true.into(),
        // The highest version that is whole without optional features.
        cl::CL_DEVICE_OPENCL_C_VERSION => Info::text(format!("OpenCL C 1.2 {}", platform::NAME)),
        cl::CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => version(1, 2).into(),
        cl::CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            let numbers = front::VERSIONS.iter().map(|known| known.numbers());
            Info::named_versions(numbers.map(|(major, minor)| ("OpenCL C", version(major, minor))))
        }
        cl::CL_DEVICE_OPENCL_C_FEATURES => {
            Info::named_versions(front::FEATURES.iter().map(|&name| (name, version(3, 0))))
        }
        cl::CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => atomic_capabilities().into(),
        cl::CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => (atomic_capabilities()
            | cl::CL_DEVICE_ATOMIC_ORDER_ACQ_REL
            | cl::CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM)
            .into(),
        cl::CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => has_feature("generic_address_space").into(),
        cl::CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            has_feature("work_group_collective_functions").into()
        }
        cl::CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE
        | cl::CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            with_feature("program_scope_global_variables", 16_usize << 20).into()
        }
        _ => return None,
    })
}

/// The optional features that the device lacks.
fn absent(name: cl::cl_device_info) -> Option<Info> {
    Some(match name {
        cl::CL_DEVICE_BUILT_IN_KERNELS => Info::text(""),
        cl::CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => Info::named_versions([]),
        cl::CL_DEVICE_PIPE_SUPPORT => false.into(),
        cl::CL_DEVICE_MAX_PIPE_ARGS
        | cl::CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | cl::CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | cl::CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | cl::CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | cl::CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | cl::CL_DEVICE_MAX_ON_DEVICE_EVENTS => 0_u32.into(),
        cl::CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES | cl::CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => {
            0_u64.into()
        }
        _ => return None,
    })
}
