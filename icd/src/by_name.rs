//! The functions that a program finds by name, which are those of extensions.

use std::ffi::c_void;

use opencl_sys as cl;

use crate::api::command_buffer::{self, CommandBuffer};
use crate::api::{arguments, buffer_commands, image_commands, mutable_dispatch, svm, usm};
use crate::dispatch::DISPATCH;
use crate::ffi::{create, enqueue, query, record, release, retain, status};

/// The address of an entry point, which must fit the given type of function.
macro_rules! address {
    ($type:ident, $wrapper:expr) => {{
        const WRAPPER: cl::$type = $wrapper;
        WRAPPER? as *mut c_void
    }};
}

pub(crate) fn find(name: &[u8]) -> Option<*mut c_void> {
    in_dispatch_table(name)
        .or_else(|| unified_shared_memory(name))
        .or_else(|| command_buffers(name))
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

fn unified_shared_memory(name: &[u8]) -> Option<*mut c_void> {
    const DEVICE: cl::cl_uint = cl::CL_MEM_TYPE_DEVICE_INTEL;
    const SHARED: cl::cl_uint = cl::CL_MEM_TYPE_SHARED_INTEL;
    Some(match name {
        b"clHostMemAllocINTEL" => address!(clHostMemAllocINTEL_t, create(usm::allocate_on_host)),
        b"clDeviceMemAllocINTEL" => {
            address!(clDeviceMemAllocINTEL_t, create(usm::allocate::<DEVICE>))
        }
        b"clSharedMemAllocINTEL" => {
            address!(clSharedMemAllocINTEL_t, create(usm::allocate::<SHARED>))
        }
        b"clMemFreeINTEL" => address!(clMemFreeINTEL_t, status(usm::free::<false>)),
        b"clMemBlockingFreeINTEL" => address!(clMemBlockingFreeINTEL_t, status(usm::free::<true>)),
        b"clGetMemAllocInfoINTEL" => address!(clGetMemAllocInfoINTEL_t, query(usm::get_info)),
        b"clSetKernelArgMemPointerINTEL" => {
            address!(clSetKernelArgMemPointerINTEL_t, status(arguments::set_pointer))
        }
        b"clEnqueueMemcpyINTEL" => address!(clEnqueueMemcpyINTEL_t, enqueue(usm::copy)),
        b"clEnqueueMemFillINTEL" => address!(clEnqueueMemFillINTEL_t, enqueue(usm::fill)),
        b"clEnqueueMemsetINTEL" => address!(clEnqueueMemsetINTEL_t, enqueue(usm::set_bytes)),
        b"clEnqueueMigrateMemINTEL" => address!(clEnqueueMigrateMemINTEL_t, enqueue(usm::migrate)),
        b"clEnqueueMemAdviseINTEL" => address!(clEnqueueMemAdviseINTEL_t, enqueue(usm::advise)),
        _ => return None,
    })
}

fn command_buffers(name: &[u8]) -> Option<*mut c_void> {
    Some(match name {
        b"clCreateCommandBufferKHR" => {
            address!(clCreateCommandBufferKHR_t, create(command_buffer::create))
        }
        b"clRetainCommandBufferKHR" => {
            address!(clRetainCommandBufferKHR_t, status(retain::<CommandBuffer>))
        }
        b"clReleaseCommandBufferKHR" => {
            address!(clReleaseCommandBufferKHR_t, status(release::<CommandBuffer>))
        }
        b"clFinalizeCommandBufferKHR" => {
            address!(clFinalizeCommandBufferKHR_t, status(command_buffer::finalize))
        }
        b"clEnqueueCommandBufferKHR" => {
            address!(clEnqueueCommandBufferKHR_t, enqueue(command_buffer::enqueue))
        }
        b"clGetCommandBufferInfoKHR" => {
            address!(clGetCommandBufferInfoKHR_t, query(command_buffer::get_info))
        }
        b"clCommandBarrierWithWaitListKHR" => {
            address!(clCommandBarrierWithWaitListKHR_t, record(command_buffer::barrier))
        }
        b"clCommandCopyBufferKHR" => {
            address!(clCommandCopyBufferKHR_t, record(buffer_commands::copy))
        }
        b"clCommandCopyBufferRectKHR" => {
            address!(clCommandCopyBufferRectKHR_t, record(buffer_commands::copy_rect))
        }
        b"clCommandFillBufferKHR" => {
            address!(clCommandFillBufferKHR_t, record(buffer_commands::fill))
        }
        b"clCommandCopyImageKHR" => address!(clCommandCopyImageKHR_t, record(image_commands::copy)),
        b"clCommandCopyBufferToImageKHR" => {
            address!(clCommandCopyBufferToImageKHR_t, record(image_commands::copy_from_buffer))
        }
        b"clCommandCopyImageToBufferKHR" => {
            address!(clCommandCopyImageToBufferKHR_t, record(image_commands::copy_to_buffer))
        }
        b"clCommandFillImageKHR" => address!(clCommandFillImageKHR_t, record(image_commands::fill)),
        b"clCommandSVMMemcpyKHR" => address!(clCommandSVMMemcpyKHR_t, record(svm::record_copy)),
        b"clCommandSVMMemFillKHR" => address!(clCommandSVMMemFillKHR_t, record(svm::fill)),
        b"clCommandNDRangeKernelKHR" => {
            address!(clCommandNDRangeKernelKHR_t, record(mutable_dispatch::record))
        }
        b"clUpdateMutableCommandsKHR" => {
            address!(clUpdateMutableCommandsKHR_t, status(mutable_dispatch::update))
        }
        b"clGetMutableCommandInfoKHR" => {
            address!(clGetMutableCommandInfoKHR_t, query(mutable_dispatch::get_info))
        }
        _ => return None,
    })
}
