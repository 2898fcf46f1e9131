//! The functions that a program finds by name, which are those of extensions.

use std::ffi::c_void;

use opencl_sys as cl;

use crate::api::command_buffer::{self, CommandBuffer};
use crate::api::{arguments, buffer_commands, image_commands, mutable_dispatch, svm, usm};
use crate::dispatch::DISPATCH;
use crate::ffi::{entry, release, retain};

/// The address of the entry point of that name. Each must fit its type of function.
macro_rules! look_up {
    ($wanted:ident; $($name:ident as $type:ident: $style:ident($function:expr),)*) => {{
        $(if $wanted == stringify!($name).as_bytes() {
            const WRAPPER: cl::$type = entry!($name: $style($function));
            return Some(WRAPPER? as *mut c_void);
        })*
        None
    }};
}

pub(crate) fn find(name: &[u8]) -> Option<*mut c_void> {
    in_dispatch_table(name).or_else(|| extensions(name))
}

fn in_dispatch_table(name: &[u8]) -> Option<*mut c_void> {
    Some(match name {
        b"clIcdGetPlatformIDsKHR" => DISPATCH.clGetPlatformIDs? as _,
        // Some loaders ask for this one too.
        b"clGetPlatformInfo" => DISPATCH.clGetPlatformInfo? as _,
        b"clCreateCommandQueueWithPropertiesKHR" => {
            DISPATCH.clCreateCommandQueueWithProperties? as _
        }
        b"clCreateProgramWithILKHR" => DISPATCH.clCreateProgramWithIL? as _,
        b"clGetKernelSuggestedLocalWorkSizeKHR" => DISPATCH.clGetKernelSuggestedLocalWorkSize? as _,
        b"clGetKernelSubGroupInfoKHR" => DISPATCH.clGetKernelSubGroupInfoKHR? as _,
        _ => return None,
    })
}

fn extensions(name: &[u8]) -> Option<*mut c_void> {
    const DEVICE: cl::cl_uint = cl::CL_MEM_TYPE_DEVICE_INTEL;
    const SHARED: cl::cl_uint = cl::CL_MEM_TYPE_SHARED_INTEL;
    look_up! { name;
        clHostMemAllocINTEL as clHostMemAllocINTEL_t: create(usm::allocate_on_host),
        clDeviceMemAllocINTEL as clDeviceMemAllocINTEL_t: create(usm::allocate::<DEVICE>),
        clSharedMemAllocINTEL as clSharedMemAllocINTEL_t: create(usm::allocate::<SHARED>),
        clMemFreeINTEL as clMemFreeINTEL_t: status(usm::free::<false>),
        clMemBlockingFreeINTEL as clMemBlockingFreeINTEL_t: status(usm::free::<true>),
        clGetMemAllocInfoINTEL as clGetMemAllocInfoINTEL_t: query(usm::get_info),
        clSetKernelArgMemPointerINTEL as clSetKernelArgMemPointerINTEL_t:
            status(arguments::set_pointer),
        clEnqueueMemcpyINTEL as clEnqueueMemcpyINTEL_t: enqueue(usm::copy),
        clEnqueueMemFillINTEL as clEnqueueMemFillINTEL_t: enqueue(usm::fill),
        clEnqueueMemsetINTEL as clEnqueueMemsetINTEL_t: enqueue(usm::set_bytes),
        clEnqueueMigrateMemINTEL as clEnqueueMigrateMemINTEL_t: enqueue(usm::migrate),
        clEnqueueMemAdviseINTEL as clEnqueueMemAdviseINTEL_t: enqueue(usm::advise),

        clCreateCommandBufferKHR as clCreateCommandBufferKHR_t: create(command_buffer::create),
        clRetainCommandBufferKHR as clRetainCommandBufferKHR_t: status(retain::<CommandBuffer>),
        clReleaseCommandBufferKHR as clReleaseCommandBufferKHR_t: status(release::<CommandBuffer>),
        clFinalizeCommandBufferKHR as clFinalizeCommandBufferKHR_t:
            status(command_buffer::finalize),
        clEnqueueCommandBufferKHR as clEnqueueCommandBufferKHR_t: enqueue(command_buffer::enqueue),
        clGetCommandBufferInfoKHR as clGetCommandBufferInfoKHR_t: query(command_buffer::get_info),
        clCommandBarrierWithWaitListKHR as clCommandBarrierWithWaitListKHR_t:
            record(command_buffer::barrier),
        clCommandCopyBufferKHR as clCommandCopyBufferKHR_t: record(buffer_commands::copy),
        clCommandCopyBufferRectKHR as clCommandCopyBufferRectKHR_t:
            record(buffer_commands::copy_rect),
        clCommandFillBufferKHR as clCommandFillBufferKHR_t: record(buffer_commands::fill),
        clCommandCopyImageKHR as clCommandCopyImageKHR_t: record(image_commands::copy),
        clCommandCopyBufferToImageKHR as clCommandCopyBufferToImageKHR_t:
            record(image_commands::copy_from_buffer),
        clCommandCopyImageToBufferKHR as clCommandCopyImageToBufferKHR_t:
            record(image_commands::copy_to_buffer),
        clCommandFillImageKHR as clCommandFillImageKHR_t: record(image_commands::fill),
        clCommandSVMMemcpyKHR as clCommandSVMMemcpyKHR_t: record(svm::record_copy),
        clCommandSVMMemFillKHR as clCommandSVMMemFillKHR_t: record(svm::fill),
        clCommandNDRangeKernelKHR as clCommandNDRangeKernelKHR_t: record(mutable_dispatch::record),
        clUpdateMutableCommandsKHR as clUpdateMutableCommandsKHR_t:
            status(mutable_dispatch::update),
        clGetMutableCommandInfoKHR as clGetMutableCommandInfoKHR_t:
            query(mutable_dispatch::get_info),
    }
}
