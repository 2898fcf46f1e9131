//! What a program can ask about a kernel's sub-groups.

use std::ffi::c_void;

use heddle_runtime::compiler::ir::abi::SUB_GROUP_SIZES;
use heddle_runtime::limits;
use opencl_sys as cl;

use super::kernel::Kernel;
use crate::ffi::{ClError, ClResult, In, Info, Kind, Out, ensure};

/// In a work-group, if they have the smallest size.
pub(crate) const MAX_COUNT: usize = limits::GROUP_SIZE as usize / SUB_GROUP_SIZES[0] as usize;

#[allow(clippy::too_many_arguments)]
pub(crate) fn get_info(
    kernel: cl::cl_kernel,
    device: cl::cl_device_id,
    name: cl::cl_kernel_sub_group_info,
    input_size: usize,
    input: In<c_void>,
    capacity: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> ClResult {
    let kernel = Kernel::get(kernel)?;
    let info = kernel.compiled_or_any(&*kernel.device(device)?).info();
    let items_each = usize::from(info.sub_group_size());
    let required_count = info.required_sub_groups.map(|count| count as usize);
    let most = limits::GROUP_SIZE as usize / items_each;
    let numbers = |limit: usize| {
        let count = input_size / size_of::<usize>();
        let is_valid =
            input_size.is_multiple_of(size_of::<usize>()) && (1..=limit).contains(&count);
        ensure!(
            is_valid,
            CL_INVALID_VALUE,
            "input_value_size is {input_size}, not that of 1 to {limit} size_t"
        );
        input.cast::<usize>().slice(count).ok_or_else(|| ClError::null("input_value"))
    };
    let answer: Info = match name {
        cl::CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => numbers(3).map(|_| items_each)?.into(),
        cl::CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => {
            let items = numbers(3)?.iter().fold(1_usize, |all, &it| all.saturating_mul(it));
            items.div_ceil(items_each).into()
        }
        cl::CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let count = numbers(1)?[0];
            let is_possible =
                (1..=most).contains(&count) && required_count.is_none_or(|it| it == count);
            let local = if is_possible { [count * items_each, 1, 1] } else { [0; 3] };
            // The room for the answer tells the number of dimensions.
            Info::list(&local[..(capacity / size_of::<usize>()).clamp(1, 3)])
        }
        cl::CL_KERNEL_MAX_NUM_SUB_GROUPS => most.into(),
        cl::CL_KERNEL_COMPILE_NUM_SUB_GROUPS => required_count.unwrap_or(0).into(),
        cl::CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
            info.required_sub_group_size.map_or(0, usize::from).into()
        }
        _ => return Err(ClError::unknown_query(name)),
    };
    answer.write(capacity, &value, &size)
}
