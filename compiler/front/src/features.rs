//! What the compiler supports: the source of both the predefined macros and the device's queries.

/// A version of OpenCL C.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Version {
    V1_0,
    V1_1,
    #[default]
    V1_2,
    V2_0,
    V3_0,
    V3_1,
}

impl Version {
    /// The major and the minor number.
    pub fn numbers(self) -> (u32, u32) {
        match self {
            Self::V1_0 => (1, 0),
            Self::V1_1 => (1, 1),
            Self::V1_2 => (1, 2),
            Self::V2_0 => (2, 0),
            Self::V3_0 => (3, 0),
            Self::V3_1 => (3, 1),
        }
    }

    /// Reads the value of `-cl-std`.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Some(match name.to_ascii_uppercase().as_str() {
            "CL" | "CL1.0" => Self::V1_0,
            "CL1.1" => Self::V1_1,
            "CL1.2" => Self::V1_2,
            "CL2.0" => Self::V2_0,
            "CL3.0" => Self::V3_0,
            "CL3.1" => Self::V3_1,
            _ => return None,
        })
    }
}

/// For `CL_DEVICE_OPENCL_C_ALL_VERSIONS`. A program may also ask for 2.0, which is not listed
/// because it requires pipes and device-side enqueue.
pub const VERSIONS: &[Version] =
    &[Version::V1_0, Version::V1_1, Version::V1_2, Version::V3_0, Version::V3_1];

/// For `CL_DEVICE_EXTENSIONS`. Each is also a macro.
pub const EXTENSIONS: &[&str] = &[
    "cl_ext_float_atomics",
    "cl_intel_required_subgroup_size",
    "cl_intel_subgroups",
    "cl_intel_subgroups_char",
    "cl_intel_subgroups_long",
    "cl_intel_subgroups_short",
    "cl_khr_3d_image_writes",
    "cl_khr_byte_addressable_store",
    "cl_khr_extended_bit_ops",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_icd",
    "cl_khr_image2d_from_buffer",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_integer_dot_product",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroups",
];

/// For `CL_DEVICE_OPENCL_C_FEATURES`, each at version 3.0.0. Each is a macro from OpenCL C 2.0 on.
pub const FEATURES: &[&str] = &[
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_ext_fp32_global_atomic_add",
    "__opencl_c_ext_fp32_global_atomic_min_max",
    "__opencl_c_ext_fp32_local_atomic_add",
    "__opencl_c_ext_fp32_local_atomic_min_max",
    "__opencl_c_ext_fp64_global_atomic_add",
    "__opencl_c_ext_fp64_global_atomic_min_max",
    "__opencl_c_ext_fp64_local_atomic_add",
    "__opencl_c_ext_fp64_local_atomic_min_max",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
];
