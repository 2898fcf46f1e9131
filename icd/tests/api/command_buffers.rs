//! `cl_khr_command_buffer`, with mutable dispatch.

use crate::client::*;

fn create(client: &Client, flags: u64) -> Handle {
    let (properties, mut code) = ([CL_COMMAND_BUFFER_FLAGS_KHR, flags, 0], 1);
    let (queue, properties) = (&raw const client.queue, properties.as_ptr());
    let commands = extension!(clCreateCommandBufferKHR_t(1, queue, properties, &raw mut code));
    assert_eq!(code, CL_SUCCESS);
    commands
}

/// Gives the launch's handle.
fn record(commands: Handle, kernel: Handle, items: usize, after: &[u32]) -> Result<Handle, i32> {
    let (mut handle, count) = (null_mut(), after.len() as u32);
    let code = extension!(clCommandNDRangeKernelKHR_t(
        commands,
        null_mut(),
        null(),
        kernel,
        1,
        null(),
        &raw const items,
        null(),
        count,
        list(after),
        null_mut(),
        &raw mut handle
    ));
    if code == CL_SUCCESS { Ok(handle) } else { Err(code) }
}

fn finalize(commands: Handle) -> i32 {
    extension!(clFinalizeCommandBufferKHR_t(commands))
}

fn replay(commands: Handle, after: &[Handle]) -> Result<Handle, i32> {
    let (mut event, count) = (null_mut(), after.len() as u32);
    match extension!(clEnqueueCommandBufferKHR_t(
        0,
        null_mut(),
        commands,
        count,
        list(after),
        &raw mut event
    )) {
        CL_SUCCESS => Ok(event),
        code => Err(code),
    }
}

/// Each change is a launch, a buffer for its first argument, and a global size.
fn update(commands: Handle, changes: &[(Handle, Handle, usize)]) -> i32 {
    let argument = |change: &(Handle, Handle, usize)| cl_mutable_dispatch_arg_khr {
        arg_index: 0,
        arg_size: 8,
        arg_value: input(&change.1),
    };
    let arguments: Vec<_> = changes.iter().map(argument).collect();
    let configs: Vec<_> = (changes.iter().zip(&arguments))
        .map(|(change, argument)| cl_mutable_dispatch_config_khr {
            command: change.0,
            num_args: 1,
            arg_list: argument,
            global_work_size: &raw const change.2,
            ..unsafe { std::mem::zeroed() }
        })
        .collect();
    let (kinds, mut pointers) = (vec![0; changes.len()], Vec::from_iter(configs.iter().map(input)));
    let count = changes.len() as u32;
    extension!(clUpdateMutableCommandsKHR_t(commands, count, kinds.as_ptr(), pointers.as_mut_ptr()))
}

#[test]
fn commands_run_in_their_order_with_the_arguments_that_were_recorded() {
    for (name, value) in
        [("HEDDLE_BACKEND", ""), ("HEDDLE_BACKEND", "interpreter"), ("HEDDLE_CHECK", "1")]
    {
        isolated(&[(name, value)], || {
            let flags = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
            let client = Client::new().with_queue(flags);
            let (commands, [a, b]) = (create(&client, 0), [(); 2].map(|()| client.buffer(&[1, 2])));
            for (body, after) in [("a[i] += 1;", &[][..]), ("a[i] *= 10;", &[0])] {
                let kernel = client.kernel(body);
                set_arg(kernel, 0, &a);
                record(commands, kernel, 2, after).unwrap();
                set_arg(kernel, 0, &b);
                ok!(clReleaseKernel(kernel));
            }
            let code = extension!(clCommandCopyBufferKHR_t(
                commands,
                null_mut(),
                null(),
                a,
                b,
                0,
                4,
                4,
                1,
                &1,
                null_mut(),
                null_mut()
            ));
            assert_eq!((code, finalize(commands)), (CL_SUCCESS, CL_SUCCESS));
            ok!(clReleaseMemObject(a));

            let gate = client.gate();
            let first = replay(commands, &[gate]).unwrap();
            let second = replay(commands, &[first]).unwrap();
            assert_eq!(extension!(clReleaseCommandBufferKHR_t(commands)), CL_SUCCESS);
            assert_eq!(client.read(b), [1, 2]);
            ok!(clSetUserEventStatus(gate, CL_COMPLETE));
            assert_eq!((wait(second), client.read(b)), (CL_SUCCESS, vec![1, 210]));
            let time = |event, name| query!(u64, clGetEventProfilingInfo(event, name));
            assert!(
                time(first, CL_PROFILING_COMMAND_END) <= time(second, CL_PROFILING_COMMAND_START)
            );
        });
    }
}

#[test]
fn nothing_runs_after_an_event_that_has_failed() {
    let client = Client::new();
    let (commands, kernel, buffer) =
        (create(&client, 0), client.kernel("a[i] = 1;"), client.buffer(&[0]));
    set_arg(kernel, 0, &buffer);
    (0..2).for_each(|_| _ = record(commands, kernel, 1, &[]).unwrap());
    assert_eq!(finalize(commands), CL_SUCCESS);
    let gate = client.gate();
    ok!(clSetUserEventStatus(gate, -1));
    assert_eq!(
        wait(replay(commands, &[gate]).unwrap()),
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    );
    assert_eq!(client.read(buffer), [0]);
}

#[test]
fn misuse_is_refused() {
    let client = Client::new();
    let (commands, kernel) = (create(&client, 0), client.kernel("a[i] = 1;"));
    assert_eq!(record(commands, kernel, 1, &[]), Err(CL_INVALID_KERNEL_ARGS));
    set_arg(kernel, 0, &client.buffer(&[0]));
    assert_eq!(record(commands, kernel, 1, &[0]), Err(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR));
    assert_eq!(replay(commands, &[]), Err(CL_INVALID_OPERATION));
    assert_eq!([(); 2].map(|()| finalize(commands)), [CL_SUCCESS, CL_INVALID_OPERATION]);
    assert_eq!(record(commands, kernel, 1, &[]), Err(CL_INVALID_OPERATION));
    assert_eq!(update(commands, &[]), CL_INVALID_OPERATION);
    assert_eq!(wait(replay(commands, &[]).unwrap()), CL_SUCCESS);
    assert_eq!(replay(kernel, &[]), Err(CL_INVALID_COMMAND_BUFFER_KHR));
}

#[test]
fn an_update_is_whole_and_leaves_earlier_replays_alone() {
    let client = Client::new();
    let commands =
        create(&client, CL_COMMAND_BUFFER_MUTABLE_KHR | CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR);
    let launch = record(commands, client.kernel("a[i] += 1;"), 1, &[]).unwrap();
    assert_eq!(finalize(commands), CL_SUCCESS);
    assert_eq!(replay(commands, &[]), Err(CL_INVALID_OPERATION));

    let (gate, [a, b]) = (client.gate(), [(); 2].map(|()| client.buffer(&[0; 3])));
    assert_eq!(update(commands, &[(launch, a, 2)]), CL_SUCCESS);
    replay(commands, &[gate]).unwrap();
    assert_eq!(update(commands, &[(launch, b, 1), (launch, gate, 1)]), CL_INVALID_MEM_OBJECT);
    replay(commands, &[]).unwrap();
    assert_eq!(update(commands, &[(launch, b, 3)]), CL_SUCCESS);
    replay(commands, &[]).unwrap();
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!([a, b].map(|buffer| client.read(buffer)), [[2, 2, 0], [1, 1, 1]]);
}
