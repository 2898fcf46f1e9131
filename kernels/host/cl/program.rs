//! Programs, kernels and launches.

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};

use bytemuck::Pod;

use super::{Api, Context, Error, Memory, Object, Result, Sampler, call, create, info_string, sys};

pub struct Program {
    api: &'static Api,
    object: Object,
    pub log: String,
}

pub struct Kernel(Object);

#[derive(Clone, Copy)]
pub enum Arg<'a> {
    Memory(&'a Memory),
    /// So many bytes of local memory.
    Local(usize),
    Bytes(&'a [u8]),
    /// An address in shared virtual memory.
    Pointer(usize),
    Sampler(&'a Sampler),
}

impl<'a> Arg<'a> {
    pub fn value<T: Pod>(value: &'a T) -> Self {
        Self::Bytes(bytemuck::bytes_of(value))
    }
}

impl<'a> From<&'a Memory> for Arg<'a> {
    fn from(memory: &'a Memory) -> Self {
        Self::Memory(memory)
    }
}

/// One size for each dimension. `local` and `offset` may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NdRange {
    pub global: Vec<usize>,
    pub local: Vec<usize>,
    pub offset: Vec<usize>,
}

impl NdRange {
    pub fn new(global: &[usize], local: &[usize]) -> Self {
        Self { global: global.to_vec(), local: local.to_vec(), offset: Vec::new() }
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("names and options hold no NUL")
}

impl Context {
    pub fn build(&self, source: &str, options: &str) -> Result<Program> {
        let (mut text, len) = (source.as_ptr().cast(), source.len());
        // SAFETY: the context is alive, and each list has one element.
        let object = unsafe {
            create!(
                self.api,
                clCreateProgramWithSource(self.raw(), 1, &mut text, &len),
                clReleaseProgram
            )
        };
        self.build_created(object?, options)
    }

    pub fn build_il(&self, il: &[u8], options: &str) -> Result<Program> {
        let (start, len) = (il.as_ptr().cast(), il.len());
        // SAFETY: the context is alive, and the module is as long as stated.
        let object = unsafe {
            create!(self.api, clCreateProgramWithIL(self.raw(), start, len), clReleaseProgram)
        };
        self.build_created(object?, options)
    }

    fn build_created(&self, object: Object, options: &str) -> Result<Program> {
        let (api, device, options) = (self.api, self.device(), c_string(options));
        // SAFETY: the handles are alive, the list has one element, and `info_string` passes valid
        // pointers.
        unsafe {
            let raw = object.raw;
            let built =
                call!(api, clBuildProgram(raw, 1, &device, options.as_ptr(), None, null_mut()));
            let log = info_string(|size, value, out| {
                call!(
                    api,
                    clGetProgramBuildInfo(raw, device, sys::CL_PROGRAM_BUILD_LOG, size, value, out)
                )
            })?;
            match built {
                Err(Error::Call { code, .. }) => Err(Error::Build { code, log }),
                _ => Ok(Program { api, object, log }),
            }
        }
    }

    /// Names the shared virtual memory that the kernel reaches other than through a pointer argument.
    pub fn declare_addresses(&self, kernel: &mut Kernel, addresses: &[usize]) -> Result<()> {
        let name = sys::CL_KERNEL_EXEC_INFO_SVM_PTRS;
        let (size, list) = (size_of_val(addresses), addresses.as_ptr().cast());
        // SAFETY: the list is as long as stated.
        unsafe { call!(self.api, clSetKernelExecInfo(kernel.raw(), name, size, list)) }
    }

    /// Sets every argument and enqueues the kernel, without waiting.
    pub fn enqueue(&self, kernel: &mut Kernel, range: &NdRange, args: &[Arg]) -> Result<()> {
        self.launch(kernel, range, args, null_mut())
    }

    /// As [`Self::enqueue`], but waits, and fails if the kernel did.
    pub fn run(&self, kernel: &mut Kernel, range: &NdRange, args: &[Arg]) -> Result<()> {
        let mut raw = null_mut();
        self.launch(kernel, range, args, &mut raw)?;
        let event = Object { raw, release: self.api.clReleaseEvent.expect("clReleaseEvent") };
        // SAFETY: the list is one live event.
        unsafe { call!(self.api, clWaitForEvents(1, &event.raw)) }
    }

    fn launch(
        &self,
        kernel: &mut Kernel,
        range: &NdRange,
        args: &[Arg],
        event: *mut sys::cl_event,
    ) -> Result<()> {
        let (api, raw, dims) = (self.api, kernel.raw(), range.global.len());
        let set_handle = |index: u32, handle: *mut c_void| {
            let (size, value) = (size_of_val(&handle), (&raw const handle).cast());
            // SAFETY: the value is as long as stated.
            unsafe { call!(api, clSetKernelArg(raw, index, size, value)) }
        };
        for (index, arg) in (0..).zip(args) {
            // SAFETY: each value is as long as stated.
            unsafe {
                match *arg {
                    Arg::Memory(memory) => set_handle(index, memory.raw()),
                    Arg::Sampler(sampler) => set_handle(index, sampler.raw()),
                    Arg::Pointer(address) => {
                        call!(api, clSetKernelArgSVMPointer(raw, index, address as *const c_void))
                    }
                    Arg::Local(bytes) => call!(api, clSetKernelArg(raw, index, bytes, null())),
                    Arg::Bytes(bytes) => {
                        call!(api, clSetKernelArg(raw, index, bytes.len(), bytes.as_ptr().cast()))
                    }
                }?;
            }
        }
        let [offset, global, local] = [&range.offset, &range.global, &range.local].map(|sizes| {
            assert!(sizes.is_empty() || sizes.len() == dims, "one size for each dimension");
            if sizes.is_empty() { null() } else { sizes.as_ptr() }
        });
        let (queue, dims) = (self.queue(), dims as u32);
        // SAFETY: each list is null or has `dims` elements.
        unsafe {
            call!(
                api,
                clEnqueueNDRangeKernel(queue, raw, dims, offset, global, local, 0, null(), event)
            )
        }
    }
}

impl Program {
    pub fn raw(&self) -> sys::cl_program {
        self.object.raw
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let name = c_string(name);
        // SAFETY: the program is alive.
        unsafe { create!(self.api, clCreateKernel(self.raw(), name.as_ptr()), clReleaseKernel) }
            .map(Kernel)
    }
}

impl Kernel {
    pub fn raw(&self) -> sys::cl_kernel {
        self.0.raw
    }
}
