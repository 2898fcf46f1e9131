//! Just enough of a host program.

use std::ffi::{CString, c_void};
use std::process::{Command, Output};
pub use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::time::{Duration, Instant};

pub use opencl_sys::*;

use crate::system;

/// Calls an entry point. The arguments are evaluated outside the `unsafe` block.
macro_rules! cl {
    ($name:ident($($arg:expr),*)) => { cl!(@bind $name [] $($arg),*) };
    (@bind $name:ident [$($done:ident)*]) => {
        unsafe { heddle_icd::DISPATCH.$name.unwrap()($($done),*) }
    };
    (@bind $name:ident [$($done:ident)*] $arg:expr $(, $rest:expr)*) => {
        match $arg { value => cl!(@bind $name [$($done)* value] $($rest),*) }
    };
}

/// Calls a function that is found by its name, and whose type is given.
macro_rules! extension {
    ($type:ident($($arg:expr),*)) => {{
        let name = std::ffi::CString::new(stringify!($type).trim_end_matches("_t")).unwrap();
        let address = cl!(clGetExtensionFunctionAddress(name.as_ptr()));
        let function = unsafe { std::mem::transmute::<Handle, $type>(address) }.unwrap();
        extension!(@bind function [] $($arg),*)
    }};
    (@bind $function:ident [$($done:ident)*]) => { unsafe { $function($($done),*) } };
    (@bind $function:ident [$($done:ident)*] $arg:expr $(, $rest:expr)*) => {
        match $arg { value => extension!(@bind $function [$($done)* value] $($rest),*) }
    };
}

macro_rules! ok {
    ($name:ident($($arg:expr),*)) => {
        assert_eq!(cl!($name($($arg),*)), CL_SUCCESS, stringify!($name))
    };
}

/// Calls an entry point whose last parameter takes the error code.
macro_rules! create {
    ($name:ident($($arg:expr),*)) => {{
        let mut code = 1;
        let object = cl!($name($($arg,)* &raw mut code));
        if code == CL_SUCCESS { Ok(object) } else { Err(code) }
    }};
}

macro_rules! query {
    ($type:ty, $name:ident($($arg:expr),*)) => {{
        let (mut value, mut size) = (<$type>::default(), 0);
        ok!($name($($arg,)* size_of::<$type>(), (&raw mut value).cast(), &raw mut size));
        assert_eq!(size, size_of::<$type>());
        value
    }};
}

macro_rules! text {
    ($name:ident($($arg:expr),*)) => {{
        let mut size = 0;
        ok!($name($($arg,)* 0, null_mut(), &raw mut size));
        let mut bytes = vec![1_u8; size];
        ok!($name($($arg,)* size, bytes.as_mut_ptr().cast(), null_mut()));
        assert_eq!(bytes.pop(), Some(0));
        String::from_utf8(bytes).unwrap()
    }};
}

pub type Handle = *mut c_void;
pub type Notify = unsafe extern "C" fn(*const std::ffi::c_char, *const c_void, usize, Handle);

/// The default, and the others that every CPU has.
pub const BACKENDS: [&str; 3] = ["", "cranelift", "interpreter"];
/// A body for [`Client::kernel`] that keeps threads busy.
pub const SLOW: &str = "for (int j = 0; j < 20000; j++) a[i] = (a[i] * 3 + j) & 0xffff;";

pub fn input<T: ?Sized>(value: &T) -> *const c_void {
    std::ptr::from_ref(value).cast()
}

pub fn output<T: ?Sized>(value: &mut T) -> *mut c_void {
    std::ptr::from_mut(value).cast()
}

pub fn device() -> Handle {
    let mut device = null_mut();
    ok!(clGetDeviceIDs(null_mut(), CL_DEVICE_TYPE_DEFAULT, 1, &raw mut device, null_mut()));
    device
}

/// A context and an in-order queue. Kernels are named `k`, and buffers hold `int`s.
#[derive(Clone, Copy)]
pub struct Client {
    pub context: Handle,
    pub queue: Handle,
    /// What the context's callback was told.
    pub reports: &'static Mutex<Vec<String>>,
}

unsafe impl Send for Client {}
unsafe impl Sync for Client {}

impl Client {
    pub fn new() -> Self {
        let notify: Notify = {
            unsafe extern "C" fn notify(
                text: *const std::ffi::c_char,
                _: *const c_void,
                _: usize,
                reports: Handle,
            ) {
                let text = unsafe { std::ffi::CStr::from_ptr(text) }.to_string_lossy().into();
                unsafe { &*reports.cast::<Mutex<Vec<String>>>() }.lock().unwrap().push(text);
            }
            notify
        };
        let (reports, device) = (Box::leak(Box::default()), device());
        let context =
            create!(clCreateContext(null(), 1, &raw const device, Some(notify), output(reports)));
        Self { context: context.unwrap(), queue: null_mut(), reports }.with_queue(0)
    }

    pub fn with_queue(self, flags: u64) -> Self {
        Self {
            queue: create!(clCreateCommandQueue(self.context, device(), flags)).unwrap(),
            ..self
        }
    }

    pub fn source(&self, source: &str) -> Handle {
        let (mut text, length) = (source.as_ptr().cast(), source.len());
        create!(clCreateProgramWithSource(self.context, 1, &raw mut text, &raw const length))
            .unwrap()
    }

    pub fn program(&self, source: &str, options: &str) -> Handle {
        let program = self.source(source);
        assert_eq!(build(program, options), CL_SUCCESS, "{}", log(program));
        program
    }

    /// `body` sees `a` and its work-item's index `i`.
    pub fn kernel(&self, body: &str) -> Handle {
        let source =
            format!("kernel void k(global int *a) {{ size_t i = get_global_id(0); {body} }}");
        let program = self.program(&source, "");
        let kernel = kernel_of(program);
        ok!(clReleaseProgram(program));
        kernel
    }

    pub fn empty(&self, flags: u64, size: usize) -> Result<Handle, i32> {
        create!(clCreateBuffer(self.context, flags, size, null_mut()))
    }

    pub fn buffer(&self, values: &[i32]) -> Handle {
        let (size, host) = (size_of_val(values), input(values).cast_mut());
        create!(clCreateBuffer(self.context, CL_MEM_COPY_HOST_PTR, size, host)).unwrap()
    }

    pub fn try_read(&self, buffer: Handle, first: usize, count: usize) -> Result<Vec<i32>, i32> {
        let mut values = vec![0; count];
        let (at, size, to) = (4 * first, 4 * count, output(&mut values[..]));
        match cl!(clEnqueueReadBuffer(self.queue, buffer, 1, at, size, to, 0, null(), null_mut())) {
            CL_SUCCESS => Ok(values),
            code => Err(code),
        }
    }

    pub fn read(&self, buffer: Handle) -> Vec<i32> {
        self.try_read(buffer, 0, query!(usize, clGetMemObjectInfo(buffer, CL_MEM_SIZE)) / 4)
            .unwrap()
    }

    /// With the arguments as they are set. An empty `local` leaves it to the driver.
    pub fn enqueue(
        &self,
        kernel: Handle,
        global: &[usize],
        local: &[usize],
        after: &[Handle],
    ) -> Result<Handle, i32> {
        let (mut event, dims, count) = (null_mut(), global.len() as u32, after.len() as u32);
        let (global, local, after, out) =
            (global.as_ptr(), list(local), list(after), &raw mut event);
        let queue = self.queue;
        match cl!(clEnqueueNDRangeKernel(
            queue,
            kernel,
            dims,
            null(),
            global,
            local,
            count,
            after,
            out
        )) {
            CL_SUCCESS => Ok(event),
            code => Err(code),
        }
    }

    pub fn launch(&self, kernel: Handle, buffer: Handle, items: usize, after: &[Handle]) -> Handle {
        set_arg(kernel, 0, &buffer);
        self.enqueue(kernel, &[items], &[], after).unwrap()
    }

    /// Runs one work-item for each value, and gives what the buffer then holds.
    pub fn run(&self, kernel: Handle, values: &[i32]) -> Vec<i32> {
        let buffer = self.buffer(values);
        ok!(clReleaseEvent(self.launch(kernel, buffer, values.len(), &[])));
        let result = self.read(buffer);
        ok!(clReleaseMemObject(buffer));
        result
    }

    pub fn gate(&self) -> Handle {
        create!(clCreateUserEvent(self.context)).unwrap()
    }

    pub fn check_still_works(&self) {
        let values: Vec<i32> = (0..1000).collect();
        assert!(self.run(self.kernel("a[i] += 41;"), &values).into_iter().eq(41..1041));
    }
}

/// Null if it is empty.
pub fn list<T>(items: &[T]) -> *const T {
    if items.is_empty() { null() } else { items.as_ptr() }
}

pub fn build(program: Handle, options: &str) -> i32 {
    let options = CString::new(options).unwrap();
    cl!(clBuildProgram(program, 0, null(), options.as_ptr(), None, null_mut()))
}

pub fn log(program: Handle) -> String {
    text!(clGetProgramBuildInfo(program, device(), CL_PROGRAM_BUILD_LOG))
}

pub fn kernel_of(program: Handle) -> Handle {
    create!(clCreateKernel(program, c"k".as_ptr())).unwrap()
}

pub fn set_arg<T>(kernel: Handle, index: u32, value: &T) {
    ok!(clSetKernelArg(kernel, index, size_of::<T>(), input(value)));
}

pub fn status(event: Handle) -> i32 {
    query!(i32, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS))
}

pub fn wait(event: Handle) -> i32 {
    cl!(clWaitForEvents(1, &raw const event))
}

type Closure = Box<dyn FnOnce(i32)>;

/// The closure runs on any thread.
pub fn on_status(event: Handle, wanted: i32, closure: impl FnOnce(i32) + 'static) {
    unsafe extern "C" fn call(_: Handle, status: i32, closure: Handle) {
        let closure = unsafe { Box::from_raw(closure.cast::<Closure>()) };
        closure(status);
    }
    let closure = Box::into_raw(Box::new(Box::new(closure) as Closure));
    ok!(clSetEventCallback(event, wanted, Some(call as _), closure.cast()));
}

/// An access of the host's own that faults.
pub fn fault() {
    unsafe { std::ptr::write_volatile(8 as *mut u8, 1) };
}

pub fn eventually(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Runs the calling test again in a process of its own, where this call runs `body`.
pub fn in_own_process(variables: &[(&str, &str)], body: impl FnOnce()) -> Output {
    own_process(variables, body).output().unwrap()
}

/// The same, yet to be started.
pub fn own_process(variables: &[(&str, &str)], body: impl FnOnce()) -> Command {
    const MARK: &str = "API_TEST_CHILD";
    if std::env::var_os(MARK).is_some() {
        system::leave_no_crash_report();
        system::end_process_after(240);
        body();
        std::process::exit(PASSED);
    }
    let mut child = heddle_test_support::child::this_program();
    child.args(["--exact", "--nocapture", "--include-ignored"]);
    child.arg(std::thread::current().name().unwrap());
    child.env(MARK, "1").envs(variables.iter().copied());
    child
}

/// Not zero, which a process that ran no test would give too.
pub const PASSED: i32 = 42;

/// [`in_own_process`], which must pass. Gives its stdout and stderr.
pub fn isolated(variables: &[(&str, &str)], body: impl FnOnce()) -> [String; 2] {
    let Output { status, stdout, stderr } = in_own_process(variables, body);
    let texts = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert_eq!(status.code(), Some(PASSED), "{status} with {variables:?}:\n{}", texts[1]);
    texts
}
