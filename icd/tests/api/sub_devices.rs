//! Sub-devices, and the builds that a program has for each.

use std::ffi::CStr;

use crate::client::*;

#[test]
fn sub_devices_share_out_the_compute_units() {
    isolated(&[("HEDDLE_THREADS", "5")], || {
        let (mut parts, mut count) = ([null_mut(); 5], 0);
        let mut split = |list: &[isize]| {
            let (list, to) = (list.as_ptr(), parts.as_mut_ptr());
            match cl!(clCreateSubDevices(device(), list, 5, to, &raw mut count)) {
                CL_SUCCESS => Ok(parts[..count as usize].to_vec()),
                code => Err(code),
            }
        };
        let units =
            |&part: &Handle| query!(u32, clGetDeviceInfo(part, CL_DEVICE_MAX_COMPUTE_UNITS));
        let equal = split(&[CL_DEVICE_PARTITION_EQUALLY, 2, 0]).unwrap();
        assert!(equal.iter().map(units).eq([2, 2]));
        let too_many = split(&[CL_DEVICE_PARTITION_BY_COUNTS, 4, 2, 0, 0]);
        assert_eq!(too_many, Err(CL_INVALID_DEVICE_PARTITION_COUNT));
        let parts = split(&[CL_DEVICE_PARTITION_BY_COUNTS, 3, 1, 0, 0]).unwrap();
        assert!(parts.iter().map(units).eq([3, 1]));

        let context =
            create!(clCreateContext(null(), 2, parts.as_ptr(), None, null_mut())).unwrap();
        let queue = create!(clCreateCommandQueue(context, parts[0], 0)).unwrap();
        let client = Client { context, queue, ..Client::new() };
        let program = client.source("kernel void k(global int *a) { a[get_global_id(0)] = 7; }");
        assert_eq!(build(program, ""), CL_SUCCESS);
        assert_eq!(client.run(kernel_of(program), &[0; 999]), [7; 999]);
    });
}

const STORES_V: &str = "kernel void k(global int *a) { a[0] = V; }";

/// The device and its two halves, with a queue for each in one context.
fn family() -> ([Handle; 3], [Client; 3]) {
    let mut devices = [device(), null_mut(), null_mut()];
    let (halves, to) = ([CL_DEVICE_PARTITION_EQUALLY, 1, 0], devices[1..].as_mut_ptr());
    ok!(clCreateSubDevices(device(), halves.as_ptr(), 2, to, null_mut()));
    let context = create!(clCreateContext(null(), 3, devices.as_ptr(), None, null_mut())).unwrap();
    let queue = |device| create!(clCreateCommandQueue(context, device, 0)).unwrap();
    (devices, devices.map(|device| Client { context, queue: queue(device), ..Client::new() }))
}

fn build_for(program: Handle, device: Handle, options: &CStr) -> i32 {
    cl!(clBuildProgram(program, 1, &raw const device, options.as_ptr(), None, null_mut()))
}

/// What the program's kernel stores on each queue.
fn stored(clients: &[Client; 3], program: Handle) -> [Result<i32, i32>; 3] {
    let (kernel, buffer) = (kernel_of(program), clients[0].buffer(&[0]));
    set_arg(kernel, 0, &buffer);
    let run =
        |client: Client| client.enqueue(kernel, &[1], &[], &[]).map(|_| client.read(buffer)[0]);
    let results = clients.map(run);
    ok!(clReleaseKernel(kernel));
    results
}

#[test]
fn one_part_may_have_all_the_units() {
    isolated(&[("HEDDLE_THREADS", "2")], || {
        let (whole, mut count) = ([CL_DEVICE_PARTITION_EQUALLY, 2, 0], 0);
        ok!(clCreateSubDevices(device(), whole.as_ptr(), 0, null_mut(), &raw mut count));
        assert_eq!(count, 1);
    });
}

#[test]
fn a_sub_device_uses_its_own_build_or_else_its_parents() {
    isolated(&[("HEDDLE_THREADS", "2")], || {
        let ([whole, first, second], clients) = family();
        let program = clients[0].source(STORES_V);
        assert_eq!(build_for(program, first, c"-DV=1"), CL_SUCCESS);
        let none = Err(CL_INVALID_PROGRAM_EXECUTABLE);
        assert_eq!(stored(&clients, program), [none, Ok(1), none]);
        let status =
            |device| query!(i32, clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_STATUS));
        assert_eq!([first, second].map(status), [CL_BUILD_SUCCESS, CL_BUILD_NONE]);
        assert_eq!(build_for(program, whole, c"-DV=7"), CL_SUCCESS);
        assert_eq!(stored(&clients, program), [Ok(7), Ok(1), Ok(7)]);
        assert_eq!(build_for(program, second, c""), CL_BUILD_PROGRAM_FAILURE);
        assert_eq!(stored(&clients, program), [Ok(7), Ok(1), none]);
        assert_eq!(text!(clGetProgramBuildInfo(program, first, CL_PROGRAM_BUILD_OPTIONS)), "-DV=1");
        assert_eq!(text!(clGetProgramBuildInfo(program, first, CL_PROGRAM_BUILD_LOG)), "");
    });
}

#[test]
fn links_and_binaries_keep_each_devices_code() {
    isolated(&[("HEDDLE_THREADS", "2")], || {
        let (devices, clients) = family();
        let (context, object) = (clients[0].context, clients[0].source(STORES_V));
        for (device, options) in devices.iter().zip([c"-DV=1", c"-DV=2", c"-DV=3"]) {
            let (list, options, data) = (std::ptr::from_ref(device), options.as_ptr(), null_mut());
            ok!(clCompileProgram(object, 1, list, options, 0, null(), null_mut(), None, data));
        }
        let linked = crate::programs::link(&clients[0], c"", &[object]).unwrap();
        assert_eq!(stored(&clients, linked), [Ok(1), Ok(2), Ok(3)]);

        let sizes = query!([usize; 3], clGetProgramInfo(linked, CL_PROGRAM_BINARY_SIZES));
        let mut binaries = sizes.map(|size| vec![0_u8; size]);
        let mut places = binaries.each_mut().map(|binary| binary.as_mut_ptr());
        ok!(clGetProgramInfo(linked, CL_PROGRAM_BINARIES, 24, output(&mut places), null_mut()));
        let (list, sizes, places) = (devices.as_ptr(), sizes.as_ptr(), places.as_mut_ptr().cast());
        let loaded =
            create!(clCreateProgramWithBinary(context, 3, list, sizes, places, null_mut()));
        assert_eq!(build(loaded.unwrap(), ""), CL_SUCCESS);
        assert_eq!(stored(&clients, loaded.unwrap()), [Ok(1), Ok(2), Ok(3)]);
    });
}

#[test]
fn a_kernel_has_the_same_parameters_on_every_device() {
    isolated(&[("HEDDLE_THREADS", "2")], || {
        let ([_, first, second], clients) = family();
        let program = clients[0].source("kernel void k(T x) {} kernel void same(int x) {}");
        assert_eq!(build_for(program, first, c"-DT=int"), CL_SUCCESS);
        assert_eq!(build_for(program, second, c"-DT=float"), CL_SUCCESS);
        let kernel = create!(clCreateKernel(program, c"k".as_ptr()));
        assert_eq!(kernel, Err(CL_INVALID_KERNEL_DEFINITION));
        let mut count = 0;
        ok!(clCreateKernelsInProgram(program, 0, null_mut(), &raw mut count));
        assert_eq!(count, 1);
    });
}
