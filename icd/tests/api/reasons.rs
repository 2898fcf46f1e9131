//! Each error tells the context's callback why.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::client::*;

/// Takes what the callback was told, which must be one message with all the parts.
#[track_caller]
fn check_told(client: &Client, parts: &[&str]) {
    let reports = std::mem::take(&mut *client.reports.lock().unwrap());
    assert_eq!(reports.len(), 1, "{reports:?}");
    for part in parts {
        assert!(reports[0].contains(part), "{part:?} is not in {:?}", reports[0]);
    }
}

const BRIGHTEN: &str = "kernel void darken(global int *pixels) {}
    kernel void brighten(global int *pixels, int amount) { pixels[get_global_id(0)] += amount; }";

#[test]
fn a_missing_kernel_is_told_with_the_nearest_names_first() {
    let client = Client::new();
    let program = client.program(BRIGHTEN, "");
    assert_eq!(create!(clCreateKernel(program, c"brigthen".as_ptr())), Err(CL_INVALID_KERNEL_NAME));
    let whole = "clCreateKernel returns CL_INVALID_KERNEL_NAME: the program has no kernel \
                 'brigthen'; it has 'brighten', 'darken'";
    check_told(&client, &[whole]);
}

#[test]
fn errors_of_a_launch_name_the_argument_and_the_sizes() {
    let client = Client::new();
    let program = client.program(BRIGHTEN, "");
    let kernel = create!(clCreateKernel(program, c"brighten".as_ptr())).unwrap();
    let launch = |items: usize, group: usize| {
        let (global, local) = (&raw const items, &raw const group);
        cl!(clEnqueueNDRangeKernel(
            client.queue,
            kernel,
            1,
            null(),
            global,
            local,
            0,
            null(),
            null_mut()
        ))
    };
    let pixels = client.buffer(&[0; 1000]);
    set_arg(kernel, 0, &pixels);

    assert_eq!(cl!(clSetKernelArg(kernel, 1, 8, input(&1_i64))), CL_INVALID_ARG_SIZE);
    check_told(&client, &["argument 1 (int amount) of kernel 'brighten'", "4 bytes", "is 8"]);
    assert_eq!(cl!(clSetKernelArg(kernel, 2, 4, input(&1))), CL_INVALID_ARG_INDEX);
    check_told(&client, &["'brighten' has 2 arguments"]);
    assert_eq!(launch(1000, 10), CL_INVALID_KERNEL_ARGS);
    check_told(&client, &["clEnqueueNDRangeKernel", "amount", "not been set"]);

    set_arg(kernel, 1, &1);
    assert_eq!(launch(1000, 64), CL_INVALID_WORK_GROUP_SIZE);
    check_told(&client, &["local size 64 does not divide the global size 1000"]);
    ok!(clReleaseMemObject(pixels));
    assert_eq!(launch(1000, 10), CL_INVALID_MEM_OBJECT);
    check_told(&client, &["pixels", "released"]);
}

#[test]
fn a_read_past_the_end_gives_the_bytes_and_the_size() {
    let client = Client::new();
    assert_eq!(client.try_read(client.buffer(&[0; 1000]), 1, 1000), Err(CL_INVALID_VALUE));
    check_told(&client, &["clEnqueueReadBuffer", "bytes 4 to 4004", "of 4000 bytes"]);
}

#[test]
fn functions_without_an_error_code_and_those_of_extensions_explain_too() {
    let client = Client::new();
    assert!(cl!(clSVMAlloc(client.context, 0, 64, 3)).is_null());
    check_told(&client, &["clSVMAlloc returns CL_INVALID_VALUE", "alignment 3"]);
    assert_eq!(extension!(clMemFreeINTEL_t(client.context, 64 as Handle)), CL_INVALID_VALUE);
    check_told(&client, &["clMemFreeINTEL", "0x40"]);
    assert_eq!(create!(clCreateFromGLBuffer(client.context, 0, 1)), Err(CL_INVALID_OPERATION));
    check_told(&client, &["clCreateFromGLBuffer", "extension"]);
}

#[test]
fn only_the_context_of_the_call_is_told() {
    let (client, other) = (Client::new(), Client::new());
    assert_eq!(client.try_read(other.buffer(&[0]), 0, 1), Err(CL_INVALID_CONTEXT));
    check_told(&client, &["the memory object belongs to another context"]);
    assert!(other.reports.lock().unwrap().is_empty());
}

#[test]
fn the_only_context_hears_of_a_released_object() {
    isolated(&[], || {
        let client = Client::new();
        let buffer = client.buffer(&[0]);
        ok!(clReleaseMemObject(buffer));
        assert_eq!(cl!(clReleaseMemObject(buffer)), CL_INVALID_MEM_OBJECT);
        check_told(&client, &["clReleaseMemObject", "released"]);
    });
}

#[test]
fn a_callback_that_makes_an_error_is_not_called_again() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    unsafe extern "C" fn notify(
        _: *const std::ffi::c_char,
        _: *const std::ffi::c_void,
        _: usize,
        context: Handle,
    ) {
        CALLS.fetch_add(1, Ordering::Relaxed);
        let context = unsafe { *context.cast::<Handle>() };
        assert!(create!(clCreateBuffer(context, 0, 0, null_mut())).is_err());
    }
    let (device, context) = (device(), Box::leak(Box::new(null_mut())));
    *context = create!(clCreateContext(
        null(),
        1,
        &raw const device,
        Some(notify as Notify),
        output(context)
    ))
    .unwrap();
    assert!(create!(clCreateBuffer(*context, 0, 0, null_mut())).is_err());
    assert_eq!(CALLS.load(Ordering::Relaxed), 1);
}

#[test]
fn stderr_has_each_reason_once_in_check_mode_or_in_the_log_and_otherwise_none() {
    let twice = || {
        let client = Client::new();
        assert!(client.empty(0, 0).is_err() && client.empty(0, 0).is_err());
    };
    let count = |variables: &[(&str, &str)]| {
        let [_, stderr] = isolated(variables, twice);
        stderr.matches("clCreateBuffer returns CL_INVALID_BUFFER_SIZE: the size is 0").count()
    };
    assert_eq!(count(&[]), 0);
    assert_eq!(count(&[("HEDDLE_CHECK", "1")]), 1);
    assert_eq!(count(&[("HEDDLE_LOG", "error")]), 2);
}
