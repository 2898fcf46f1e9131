//! Arguments and launches.

use crate::client::*;

#[test]
fn arguments_are_checked_and_captured_at_the_enqueue() {
    let client = Client::new();
    let source = "typedef struct { char c; long l; } pair;
        kernel void k(global int *a, short s, pair p, int3 v, local int *t, global int *none) {
            t[0] = s;
            a[s] = t[0] + p.c + p.l + v.z + (none == 0);
        }";
    let kernel = kernel_of(client.program(source, "-cl-kernel-arg-info"));
    let (gate, buffer) = (client.gate(), client.buffer(&[0; 2]));
    assert_eq!(client.enqueue(kernel, &[1], &[], &[]), Err(CL_INVALID_KERNEL_ARGS));
    assert_eq!(cl!(clSetKernelArg(kernel, 1, 4, input(&0))), CL_INVALID_ARG_SIZE);
    assert_eq!(cl!(clSetKernelArg(kernel, 0, 4, input(&buffer))), CL_INVALID_ARG_SIZE);
    assert_eq!(cl!(clSetKernelArg(kernel, 1, 2, null())), CL_INVALID_ARG_VALUE);
    assert_eq!(cl!(clSetKernelArg(kernel, 4, 4, input(&0))), CL_INVALID_ARG_VALUE);
    assert_eq!(cl!(clSetKernelArg(kernel, 6, 4, input(&0))), CL_INVALID_ARG_INDEX);
    set_arg(kernel, 1, &0_i16);
    set_arg(kernel, 2, &[20_i64, 300]);
    set_arg(kernel, 3, &[0, 0, 4000, 0]);
    ok!(clSetKernelArg(kernel, 4, 4, null()));
    ok!(clSetKernelArg(kernel, 5, 8, null()));
    client.launch(kernel, buffer, 1, &[gate]);
    set_arg(kernel, 1, &1_i16);
    let copy = create!(clCloneKernel(kernel)).unwrap();
    ok!(clReleaseKernel(kernel));
    client.enqueue(copy, &[1], &[], &[]).unwrap();
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(client.read(buffer), [4321, 4322]);
    assert_eq!(text!(clGetKernelArgInfo(copy, 3, CL_KERNEL_ARG_TYPE_NAME)), "int3");
}

#[test]
fn local_memory_may_be_empty_and_objects_must_be_of_the_context() {
    let client = Client::new();
    let source = "kernel void k(global int *a, local int *unused) { a[0] = __OPENCL_C_VERSION__; }";
    let kernel = kernel_of(client.program(source, "-cl-std=CL3.1"));
    ok!(clSetKernelArg(kernel, 1, 0, null()));
    assert_eq!(client.run(kernel, &[0]), [310]);
    let foreign = Client::new().buffer(&[0]);
    assert_eq!(cl!(clSetKernelArg(kernel, 0, 8, input(&foreign))), CL_INVALID_CONTEXT);
    let (global, mut local) = (96, 0);
    set_arg(kernel, 0, &client.buffer(&[0]));
    ok!(clGetKernelSuggestedLocalWorkSize(client.queue, kernel, 1, null(), &global, &mut local));
    assert_eq!(global % local, 0);
}

#[test]
fn ranges_are_checked() {
    let client = Client::new();
    let (kernel, buffer) = (client.kernel("a[0] = 1;"), client.buffer(&[0]));
    set_arg(kernel, 0, &buffer);
    let launch = |global: &[usize], local: &[usize]| client.enqueue(kernel, global, local, &[]);
    assert_eq!(launch(&[1; 4], &[]), Err(CL_INVALID_WORK_DIMENSION));
    assert_eq!(launch(&[10], &[3]), Err(CL_INVALID_WORK_GROUP_SIZE));
    assert_eq!(launch(&[10], &[0]), Err(CL_INVALID_WORK_GROUP_SIZE));
    assert_eq!(launch(&[128, 128], &[128, 128]), Err(CL_INVALID_WORK_GROUP_SIZE));
    assert_eq!(launch(&[1 << 40, 1 << 40], &[]), Err(CL_INVALID_GLOBAL_WORK_SIZE));
    assert_eq!(wait(launch(&[8, 0], &[]).unwrap()), CL_SUCCESS);
    assert_eq!(client.read(buffer), [0]);
}

#[test]
fn a_required_local_size_is_used_and_enforced() {
    let client = Client::new();
    let source = "__attribute__((reqd_work_group_size(3, 1, 1)))
        kernel void k(global int *a) { a[get_global_id(0)] = get_local_size(0); }";
    let kernel = kernel_of(client.program(source, ""));
    assert_eq!(client.run(kernel, &[0; 96]), [3; 96]);
    set_arg(kernel, 0, &client.buffer(&[0; 96]));
    assert_eq!(client.enqueue(kernel, &[96], &[32], &[]), Err(CL_INVALID_WORK_GROUP_SIZE));
}

#[test]
fn the_last_group_may_be_smaller_in_opencl_c_3() {
    let client = Client::new();
    let source = "kernel void k(global int *a) { a[get_global_id(0)] = get_local_size(0); }";
    let buffer = client.buffer(&[0; 8]);
    for (options, accepted) in
        [("-cl-std=CL3.0 -cl-uniform-work-group-size", false), ("-cl-std=CL3.0", true)]
    {
        let kernel = kernel_of(client.program(source, options));
        set_arg(kernel, 0, &buffer);
        assert_eq!(client.enqueue(kernel, &[7], &[4], &[]).is_ok(), accepted);
    }
    assert_eq!(client.read(buffer), [4, 4, 4, 4, 3, 3, 3, 0]);
}

#[test]
fn every_work_item_runs_once_on_any_number_of_threads() {
    for threads in ["1", "2", "7", "70"] {
        isolated(&[("HEDDLE_THREADS", threads)], || {
            let client = Client::new();
            let kernel = client.kernel("atomic_inc(a + i);");
            for items in [1, 2, 63, 64, 1000, 7919, 30_000] {
                let buffer = client.buffer(&vec![0; items]);
                set_arg(kernel, 0, &buffer);
                for local in [&[][..], &[1], &[], &[1]] {
                    client.enqueue(kernel, &[items], local, &[]).unwrap();
                }
                assert!(client.read(buffer).iter().all(|&count| count == 4));
            }
        });
    }
}

#[test]
fn a_launch_may_exceed_2_to_the_32_work_items() {
    let client = Client::new();
    let kernel = client.kernel("if ((i & 0x3fffffff) == 5) a[i >> 30] += 1 + (i >> 30);");
    let buffer = client.buffer(&[0; 6]);
    client.launch(kernel, buffer, (1 << 32) + 256, &[]);
    assert_eq!(client.read(buffer), [1, 2, 3, 4, 5, 0]);
}

#[test]
fn too_much_local_memory_is_an_error_that_names_the_limit() {
    let client = Client::new();
    let source = "kernel void k(global int *a, local int *t) { t[0] = 1; a[0] = t[0]; }";
    let kernel = kernel_of(client.program(source, ""));
    let limit = query!(usize, clGetDeviceInfo(device(), CL_DEVICE_LOCAL_MEM_SIZE));
    ok!(clSetKernelArg(kernel, 1, limit, null()));
    assert_eq!(client.run(kernel, &[0]), [1]);
    set_arg(kernel, 0, &client.buffer(&[0]));
    ok!(clSetKernelArg(kernel, 1, limit + 1, null()));
    assert_eq!(client.enqueue(kernel, &[1], &[], &[]), Err(CL_OUT_OF_RESOURCES));
    assert!(client.reports.lock().unwrap()[0].contains(&format!("the limit is {limit}")));
}

#[test]
fn a_native_kernel_gets_the_buffers_memory() {
    #[repr(C)]
    struct Arguments(i32, *mut i32);
    unsafe extern "C" fn add(arguments: Handle) {
        let Arguments(amount, to) = unsafe { arguments.cast::<Arguments>().read() };
        unsafe { *to += amount };
    }
    let client = Client::new();
    let (queue, buffer) = (client.queue, client.buffer(&[1]));
    let mut arguments = Arguments(5, null_mut());
    let mut place = input(&arguments.1);
    let (block, buffers, places) = (output(&mut arguments), &raw const buffer, &raw mut place);
    let function = Some(add as _);
    ok!(clEnqueueNativeKernel(
        queue,
        function,
        block,
        16,
        1,
        buffers,
        places,
        0,
        null(),
        null_mut()
    ));
    assert_eq!(client.read(buffer), [6]);
}

#[test]
fn a_null_in_a_native_kernels_list_becomes_a_null_pointer() {
    unsafe extern "C" fn tell(arguments: Handle) {
        let [absent, to] = unsafe { arguments.cast::<[*mut i32; 2]>().read() };
        unsafe { *to = absent.is_null().into() };
    }
    let client = Client::new();
    let (buffers, mut arguments) = ([null_mut(), client.buffer(&[0])], [1_usize; 2]);
    let mut places = [input(&arguments[0]), input(&arguments[1])];
    let (queue, function, block) = (client.queue, Some(tell as _), output(&mut arguments));
    let (list, at) = (buffers.as_ptr(), places.as_mut_ptr());
    ok!(clEnqueueNativeKernel(queue, function, block, 16, 2, list, at, 0, null(), null_mut()));
    assert_eq!(client.read(buffers[1]), [1]);
}

#[test]
fn printf_is_whole_and_flushed_when_the_command_ends() {
    let [stdout, _] = isolated(&[], || {
        let client = Client::new();
        let body = r#"a[i] = printf("item %4d %s %v2hhx\n", (int)i, "of many", (uchar2)(10, 11));"#;
        assert_eq!(client.run(client.kernel(body), &[1; 2000]), [0; 2000]);
        unsafe { libc::_exit(PASSED) };
    });
    let mut lines: Vec<_> = stdout.lines().filter_map(|line| line.split_once("item ")).collect();
    lines.sort_by_key(|line| line.1);
    assert!(lines.iter().map(|line| line.1).eq((0..2000).map(|i| format!("{i:4} of many a,b"))));
}

#[test]
fn sub_group_queries_agree_with_the_kernel() {
    let client = Client::new();
    let kernel = client.kernel("a[0] = get_max_sub_group_size();");
    let ask_of = |kernel: Handle, name: u32, given: &[usize], dims: usize| {
        let mut answer = vec![usize::MAX; dims];
        let (room, to) = (8 * dims, output(&mut answer[..]));
        let code = cl!(clGetKernelSubGroupInfo(
            kernel,
            device(),
            name,
            size_of_val(given),
            input(given),
            room,
            to,
            null_mut()
        ));
        if code == CL_SUCCESS { Ok(answer) } else { Err(code) }
    };
    let source = "__attribute__((intel_reqd_sub_group_size(32))) kernel void k() {}";
    let wide = kernel_of(client.program(source, ""));
    let required = |kernel| ask_of(kernel, CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, &[], 1);
    assert_eq!([kernel, wide].map(required), [Ok(vec![0]), Ok(vec![32])]);
    assert_eq!(ask_of(wide, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &[33], 1), Ok(vec![2]));

    let ask = |name: u32, given: &[usize], dims: usize| ask_of(kernel, name, given, dims);
    let size = client.run(kernel, &[0])[0] as usize;
    assert_eq!(ask(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &[64], 1), Ok(vec![size]));
    assert_eq!(ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &[7, 3], 1), Ok(vec![3]));
    assert_eq!(ask(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[3], 2), Ok(vec![24, 1]));
    assert_eq!(ask(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[1 << 20], 3), Ok(vec![0; 3]));
    assert_eq!(ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &[], 1), Err(CL_INVALID_VALUE));
    assert_eq!(ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &[1; 4], 1), Err(CL_INVALID_VALUE));
}
