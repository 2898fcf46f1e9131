//! The table through which the loader calls the driver.

use std::ops::Deref;

use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::api::{
    arguments, buffer_commands, context, device, device_info, event, image, image_commands, kernel,
    launch, memory, platform, program, program_info, queue, sampler, sub_group, svm,
};
use crate::ffi::{entry, release, retain};

#[repr(transparent)]
pub struct Dispatch(cl_icd_dispatch);

impl Deref for Dispatch {
    type Target = cl_icd_dispatch;

    fn deref(&self) -> &cl_icd_dispatch {
        &self.0
    }
}

macro_rules! table {
    ($($name:ident: $style:ident($($function:expr)?),)*) => {
        Dispatch(cl_icd_dispatch { $($name: entry!($name: $style($($function)?)),)* })
    };
}

pub static DISPATCH: Dispatch = table! {
    clGetPlatformIDs: status(platform::get_ids),
    clGetPlatformInfo: query(platform::get_info),
    clGetExtensionFunctionAddress: plain(platform::get_function),
    clGetExtensionFunctionAddressForPlatform: plain(platform::get_function_for),
    clUnloadCompiler: status(platform::unload_compiler),
    clUnloadPlatformCompiler: status(platform::unload_compiler_of),

    clGetDeviceIDs: status(device::get_ids),
    clGetDeviceInfo: query(device_info::get_info),
    clCreateSubDevices: status(device::create_sub_devices),
    clRetainDevice: status(device::retain),
    clReleaseDevice: status(device::release),
    clGetDeviceAndHostTimer: status(device::get_timers),
    clGetHostTimer: status(device::get_host_timer),

    clCreateContext: create(context::create),
    clCreateContextFromType: create(context::create_from_type),
    clRetainContext: status(retain::<context::Context>),
    clReleaseContext: status(release::<context::Context>),
    clGetContextInfo: query(context::get_info),
    clSetContextDestructorCallback: status(context::set_destructor_callback),

    clCreateCommandQueue: create(queue::create),
    clCreateCommandQueueWithProperties: create(queue::create_with_properties),
    clRetainCommandQueue: status(retain::<queue::Queue>),
    clReleaseCommandQueue: status(queue::release),
    clGetCommandQueueInfo: query(queue::get_info),
    clSetCommandQueueProperty: status(queue::set_property),
    clSetDefaultDeviceCommandQueue: status(queue::set_default_on_device),
    clFlush: status(queue::flush),
    clFinish: status(queue::finish),
    clEnqueueMarker: status(queue::marker),
    clEnqueueMarkerWithWaitList: enqueue(queue::marker_with_wait_list),
    clEnqueueBarrier: status(queue::barrier),
    clEnqueueBarrierWithWaitList: enqueue(queue::barrier_with_wait_list),
    clEnqueueWaitForEvents: status(queue::wait_for_events),

    clCreateUserEvent: create(event::create_user),
    clSetUserEventStatus: status(event::set_user_status),
    clRetainEvent: status(retain::<event::Event>),
    clReleaseEvent: status(release::<event::Event>),
    clWaitForEvents: status(event::wait),
    clSetEventCallback: status(event::set_callback),
    clGetEventInfo: query(event::get_info),
    clGetEventProfilingInfo: query(event::get_profiling),

    clCreateBuffer: create(memory::create_buffer),
    clCreateBufferWithProperties: create(memory::create_buffer_with_properties),
    clCreateSubBuffer: create(memory::create_sub_buffer),
    clRetainMemObject: status(retain::<memory::Memory>),
    clReleaseMemObject: status(release::<memory::Memory>),
    clGetMemObjectInfo: query(memory::get_info),
    clSetMemObjectDestructorCallback: status(memory::set_destructor_callback),
    clEnqueueUnmapMemObject: enqueue(memory::unmap),
    clEnqueueMigrateMemObjects: enqueue(memory::migrate),
    clCreatePipe: create(memory::create_pipe),
    clGetPipeInfo: query(memory::get_pipe_info),

    clEnqueueReadBuffer: enqueue(buffer_commands::read),
    clEnqueueWriteBuffer: enqueue(buffer_commands::write),
    clEnqueueCopyBuffer: enqueue(buffer_commands::copy),
    clEnqueueReadBufferRect: enqueue(buffer_commands::read_rect),
    clEnqueueWriteBufferRect: enqueue(buffer_commands::write_rect),
    clEnqueueCopyBufferRect: enqueue(buffer_commands::copy_rect),
    clEnqueueFillBuffer: enqueue(buffer_commands::fill),
    clEnqueueMapBuffer: create(buffer_commands::map),

    clCreateImage: create(image::create),
    clCreateImageWithProperties: create(image::create_with_properties),
    clCreateImage2D: create(image::create_2d),
    clCreateImage3D: create(image::create_3d),
    clGetSupportedImageFormats: status(image::get_formats),
    clGetImageInfo: query(image::get_info),
    clEnqueueReadImage: enqueue(image_commands::read),
    clEnqueueWriteImage: enqueue(image_commands::write),
    clEnqueueCopyImage: enqueue(image_commands::copy),
    clEnqueueCopyImageToBuffer: enqueue(image_commands::copy_to_buffer),
    clEnqueueCopyBufferToImage: enqueue(image_commands::copy_from_buffer),
    clEnqueueFillImage: enqueue(image_commands::fill),
    clEnqueueMapImage: create(image_commands::map),

    clCreateSampler: create(sampler::create),
    clCreateSamplerWithProperties: create(sampler::create_with_properties),
    clRetainSampler: status(retain::<sampler::Sampler>),
    clReleaseSampler: status(release::<sampler::Sampler>),
    clGetSamplerInfo: query(sampler::get_info),

    clSVMAlloc: create_or_null(svm::allocate),
    clSVMFree: plain(svm::free),
    clEnqueueSVMFree: enqueue(svm::enqueue_free),
    clEnqueueSVMMemcpy: enqueue(svm::copy),
    clEnqueueSVMMemFill: enqueue(svm::fill),
    clEnqueueSVMMap: enqueue(svm::map),
    clEnqueueSVMUnmap: enqueue(svm::unmap),
    clEnqueueSVMMigrateMem: enqueue(svm::migrate),

    clCreateProgramWithSource: create(program::create_with_source),
    clCreateProgramWithIL: create(program::create_with_il),
    clCreateProgramWithBinary: create(program::create_with_binary),
    clCreateProgramWithBuiltInKernels: create(program::create_with_built_in_kernels),
    clRetainProgram: status(retain::<program::Program>),
    clReleaseProgram: status(release::<program::Program>),
    clBuildProgram: status(program::build),
    clCompileProgram: status(program::compile),
    clLinkProgram: create_anyway(program::link),
    clSetProgramReleaseCallback: status(program::set_release_callback),
    clSetProgramSpecializationConstant: status(program::set_specialization_constant),
    clGetProgramInfo: status(program_info::get_info),
    clGetProgramBuildInfo: query(program_info::get_build_info),

    clCreateKernel: create(kernel::create),
    clCreateKernelsInProgram: status(kernel::create_all),
    clCloneKernel: create(kernel::clone),
    clRetainKernel: status(retain::<kernel::Kernel>),
    clReleaseKernel: status(release::<kernel::Kernel>),
    clSetKernelArg: status(arguments::set),
    clSetKernelArgSVMPointer: status(arguments::set_pointer),
    clSetKernelExecInfo: status(arguments::set_exec_info),
    clGetKernelInfo: query(kernel::get_info),
    clGetKernelArgInfo: query(kernel::get_arg_info),
    clGetKernelWorkGroupInfo: query(kernel::get_group_info),
    clGetKernelSubGroupInfo: status(sub_group::get_info),
    clGetKernelSubGroupInfoKHR: status(sub_group::get_info),
    clGetKernelSuggestedLocalWorkSize: status(launch::suggest_local_size),
    clEnqueueNDRangeKernel: enqueue(launch::nd_range),
    clEnqueueTask: enqueue(launch::task),
    clEnqueueNativeKernel: enqueue(launch::native),

    // Extensions that the device does not list.
    clCreateFromGLBuffer: refuse_creation(),
    clCreateFromGLTexture2D: refuse_creation(),
    clCreateFromGLTexture3D: refuse_creation(),
    clCreateFromGLRenderbuffer: refuse_creation(),
    clGetGLObjectInfo: refuse(),
    clGetGLTextureInfo: refuse(),
    clEnqueueAcquireGLObjects: refuse(),
    clEnqueueReleaseGLObjects: refuse(),
    clGetGLContextInfoKHR: refuse(),
    clGetDeviceIDsFromD3D10KHR: refuse(),
    clCreateFromD3D10BufferKHR: refuse_creation(),
    clCreateFromD3D10Texture2DKHR: refuse_creation(),
    clCreateFromD3D10Texture3DKHR: refuse_creation(),
    clEnqueueAcquireD3D10ObjectsKHR: refuse(),
    clEnqueueReleaseD3D10ObjectsKHR: refuse(),
    clCreateSubDevicesEXT: refuse(),
    clRetainDeviceEXT: refuse(),
    clReleaseDeviceEXT: refuse(),
    clCreateEventFromGLsyncKHR: refuse_creation(),
    clCreateFromGLTexture: refuse_creation(),
    clGetDeviceIDsFromD3D11KHR: refuse(),
    clCreateFromD3D11BufferKHR: refuse_creation(),
    clCreateFromD3D11Texture2DKHR: refuse_creation(),
    clCreateFromD3D11Texture3DKHR: refuse_creation(),
    clCreateFromDX9MediaSurfaceKHR: refuse_creation(),
    clEnqueueAcquireD3D11ObjectsKHR: refuse(),
    clEnqueueReleaseD3D11ObjectsKHR: refuse(),
    clGetDeviceIDsFromDX9MediaAdapterKHR: refuse(),
    clEnqueueAcquireDX9MediaSurfacesKHR: refuse(),
    clEnqueueReleaseDX9MediaSurfacesKHR: refuse(),
    clCreateFromEGLImageKHR: refuse_creation(),
    clEnqueueAcquireEGLObjectsKHR: refuse(),
    clEnqueueReleaseEGLObjectsKHR: refuse(),
    clCreateEventFromEGLSyncKHR: refuse_creation(),
};
