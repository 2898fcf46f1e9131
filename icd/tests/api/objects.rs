//! The platform, devices, contexts, handles and reference counts.

use std::sync::Mutex;

use crate::client::*;

#[test]
fn every_slot_of_opencl_3_0_is_filled() {
    let table = std::ptr::from_ref(&*heddle_icd::DISPATCH).cast::<usize>();
    let slots = std::mem::offset_of!(cl_icd::cl_icd_dispatch, clSetContextDestructorCallback) / 8;
    assert!((0..=slots).all(|slot| unsafe { table.add(slot).read() } != 0));
    let client = Client::new();
    assert_eq!(create!(clCreateFromGLBuffer(client.context, 0, 1)), Err(CL_INVALID_OPERATION));
    assert_eq!(create!(clCreatePipe(client.context, 0, 4, 4, null())), Err(CL_INVALID_OPERATION));
}

#[test]
fn names_are_what_clients_parse() {
    assert_eq!(text!(clGetPlatformInfo(null_mut(), CL_PLATFORM_NAME)), "Heddle");
    assert!(text!(clGetDeviceInfo(device(), CL_DEVICE_VERSION)).starts_with("OpenCL 3.1 "));
    assert!(!text!(clGetDeviceInfo(device(), CL_DEVICE_VENDOR)).to_lowercase().contains("ati"));
    assert_eq!(cl!(clGetDeviceInfo(device(), 0xdead, 0, null_mut(), null_mut())), CL_INVALID_VALUE);
    let short = cl!(clGetDeviceInfo(device(), CL_DEVICE_TYPE, 4, output(&mut 0_u64), null_mut()));
    assert_eq!(short, CL_INVALID_VALUE);
}

#[test]
fn the_device_is_of_the_type_that_the_setting_names() {
    for setting in ["", "cpu", "GPU"] {
        isolated(&[("HEDDLE_DEVICE_TYPE", setting)], || {
            let (own, other) = match std::env::var("HEDDLE_DEVICE_TYPE").unwrap().as_str() {
                "GPU" => (CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU),
                _ => (CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU),
            };
            let find = |kind| cl!(clGetDeviceIDs(null_mut(), kind, 0, null_mut(), &mut 0));
            assert_eq!([find(own), find(other)], [CL_SUCCESS, CL_DEVICE_NOT_FOUND]);
            assert_eq!(query!(u64, clGetDeviceInfo(device(), CL_DEVICE_TYPE)), own);
            Client::new().check_still_works();
        });
    }
}

#[test]
fn stale_foreign_and_mistyped_handles_are_errors() {
    isolated(&[], || {
        let client = Client::new();
        let (kernel, buffer) = (client.kernel("a[i] = 1;"), client.buffer(&[0]));
        set_arg(kernel, 0, &buffer);
        ok!(clReleaseMemObject(buffer));
        assert_eq!(cl!(clReleaseMemObject(buffer)), CL_INVALID_MEM_OBJECT);
        assert_eq!(client.enqueue(kernel, &[1], &[], &[]), Err(CL_INVALID_MEM_OBJECT));
        for wrong in [0x1234 as Handle, client.queue] {
            assert_eq!(cl!(clSetKernelArg(kernel, 0, 8, input(&wrong))), CL_INVALID_MEM_OBJECT);
            assert_eq!(wait(wrong), CL_INVALID_EVENT);
        }
    });
}

#[test]
fn a_context_ends_after_its_objects_and_calls_destructors_in_reverse() {
    static CALLS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    unsafe extern "C" fn note(_: Handle, data: Handle) {
        CALLS.lock().unwrap().push(data as usize);
    }
    let client = Client::new();
    let buffer = client.buffer(&[1]);
    ok!(clSetContextDestructorCallback(client.context, Some(note as _), 10 as Handle));
    ok!(clSetContextDestructorCallback(client.context, Some(note as _), 20 as Handle));
    ok!(clSetMemObjectDestructorCallback(buffer, Some(note as _), 30 as Handle));
    ok!(clReleaseCommandQueue(client.queue));
    ok!(clReleaseContext(client.context));
    let context = query!(Handle, clGetMemObjectInfo(buffer, CL_MEM_CONTEXT));
    ok!(clRetainContext(context));
    ok!(clReleaseMemObject(buffer));
    assert_eq!(*CALLS.lock().unwrap(), [30]);
    ok!(clReleaseContext(context));
    assert_eq!(*CALLS.lock().unwrap(), [30, 20, 10]);
}

#[test]
fn the_driver_is_silent_unless_a_setting_is_bad() {
    let body = || Client::new().check_still_works();
    assert_eq!(isolated(&[], body)[1], "");
    let [_, stderr] = isolated(&[("HEDDLE_LANES", "3")], body);
    assert_eq!(stderr, "heddle: ignoring HEDDLE_LANES=\"3\": expected a power of two up to 64\n");
}

#[test]
fn the_device_says_whose_it_is() {
    assert!(text!(clGetDeviceInfo(device(), CL_DEVICE_NAME)).starts_with("Heddle on "));
    assert_eq!(text!(clGetDeviceInfo(device(), CL_DEVICE_VENDOR)), "Heddle");
    let id = query!(u32, clGetDeviceInfo(device(), CL_DEVICE_VENDOR_ID));
    assert!((1..=0x10000).contains(&id), "{id:#x}");
}
