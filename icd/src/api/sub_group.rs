//! What a program can ask about a kernel's sub-groups, whose size is the same for every kernel.

use std::ffi::c_void;

use heddle_runtime::compiler::ir::abi::SUB_GROUP_SIZE;
use heddle_runtime::limits;
use opencl_sys as cl;

use super::kernel::Kernel;
use crate::ffi::{ClResult, In, Info, Kind, Out};

const SIZE: usize = SUB_GROUP_SIZE as usize;
pub(crate) const MAX_COUNT: usize = limits::GROUP_SIZE as usize / SIZE;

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
    Kernel::get(kernel)?.device(device)?;
    let numbers = |most: usize| {
        let count = input_size / size_of::<usize>();
        let is_valid = input_size.is_multiple_of(size_of::<usize>()) && (1..=most).contains(&count);
        is_valid.then(|| input.cast::<usize>().slice(count)).flatten().ok_or(cl::CL_INVALID_VALUE)
    };
    let answer: Info = match name {
        cl::CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => numbers(3).map(|_| SIZE)?.into(),
        cl::CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => {
            let items = numbers(3)?.iter().fold(1_usize, |all, &it| all.saturating_mul(it));
            items.div_ceil(SIZE).into()
        }
        cl::CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let count = numbers(1)?[0];
            let local =
                if (1..=MAX_COUNT).contains(&count) { [count * SIZE, 1, 1] } else { [0; 3] };
            // The room for the answer tells the number of dimensions.
            Info::list(&local[..(capacity / size_of::<usize>()).clamp(1, 3)])
        }
        cl::CL_KERNEL_MAX_NUM_SUB_GROUPS => MAX_COUNT.into(),
        cl::CL_KERNEL_COMPILE_NUM_SUB_GROUPS => 0_usize.into(),
        _ => return Err(cl::CL_INVALID_VALUE.into()),
    };
    answer.write(capacity, &value, &size)
}
