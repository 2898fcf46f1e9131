//! What the reader supports. The device's queries give these lists.

use std::ffi::CStr;

use spirv::Capability;

/// Major and minor numbers.
pub const VERSIONS: &[(u32, u32)] = &[(1, 0), (1, 1), (1, 2), (1, 3), (1, 4), (1, 5), (1, 6)];

pub const INSTRUCTION_SETS: &[&CStr] = &[c"OpenCL.std", c"OpenCL.DebugInfo.100"];

/// A module may name others too. Only its capabilities and instructions decide whether it builds.
pub const EXTENSIONS: &[&CStr] = &[
    c"SPV_EXT_optnone",
    c"SPV_EXT_shader_atomic_float_add",
    c"SPV_EXT_shader_atomic_float_min_max",
    c"SPV_INTEL_arbitrary_precision_integers",
    c"SPV_INTEL_cache_controls",
    c"SPV_INTEL_fp_fast_math_mode",
    c"SPV_INTEL_fpga_loop_controls",
    c"SPV_INTEL_memory_access_aliasing",
    c"SPV_INTEL_optnone",
    c"SPV_INTEL_runtime_aligned",
    c"SPV_INTEL_subgroups",
    c"SPV_INTEL_unstructured_loop_controls",
    c"SPV_INTEL_usm_storage_classes",
    c"SPV_KHR_bit_instructions",
    c"SPV_KHR_expect_assume",
    c"SPV_KHR_integer_dot_product",
    c"SPV_KHR_linkonce_odr",
    c"SPV_KHR_no_integer_wrap_decoration",
    c"SPV_KHR_non_semantic_info",
    c"SPV_KHR_subgroup_rotate",
    c"SPV_KHR_uniform_group_instructions",
];

pub const CAPABILITIES: &[Capability] = {
    use Capability::*;
    &[
        Addresses,
        ArbitraryPrecisionIntegersALTERA,
        AtomicFloat32AddEXT,
        AtomicFloat32MinMaxEXT,
        AtomicFloat64AddEXT,
        AtomicFloat64MinMaxEXT,
        BitInstructions,
        DotProduct,
        DotProductInput4x8Bit,
        DotProductInput4x8BitPacked,
        DotProductInputAll,
        ExpectAssumeKHR,
        Float16,
        Float16Buffer,
        Float64,
        GenericPointer,
        GroupNonUniform,
        GroupNonUniformArithmetic,
        GroupNonUniformBallot,
        GroupNonUniformClustered,
        GroupNonUniformRotateKHR,
        GroupNonUniformShuffle,
        GroupNonUniformShuffleRelative,
        GroupNonUniformVote,
        GroupUniformArithmeticKHR,
        Groups,
        Image1D,
        ImageBasic,
        ImageBuffer,
        ImageReadWrite,
        Int8,
        Int16,
        Int64,
        Int64Atomics,
        Kernel,
        Linkage,
        LiteralSampler,
        Sampled1D,
        SampledBuffer,
        SubgroupBufferBlockIOINTEL,
        SubgroupDispatch,
        SubgroupImageBlockIOINTEL,
        SubgroupShuffleINTEL,
        USMStorageClassesALTERA,
        Vector16,
        // These bring only hints, which are ignored.
        CacheControlsINTEL,
        FPFastMathModeINTEL,
        FPGALoopControlsALTERA,
        MemoryAccessAliasingINTEL,
        OptNoneEXT,
        RuntimeAlignedAttributeALTERA,
        UniformDecoration,
        UnstructuredLoopControlsINTEL,
    ]
};
