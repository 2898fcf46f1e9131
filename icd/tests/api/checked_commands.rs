//! What check mode finds in the host's use of buffers and queues.

use crate::client::*;

/// Gives what is printed.
fn checked(variables: &[(&str, &str)], body: impl FnOnce()) -> String {
    let [_, stderr] = isolated(&[&[("HEDDLE_CHECK", "1")], variables].concat(), body);
    stderr
}

/// The first lines of the findings.
fn errors(printed: &str) -> Vec<&str> {
    printed.lines().filter_map(|line| Some(line.split_once("error: ")?.1)).collect()
}

/// Two clients of one context, each with a queue of its own.
fn two_queues() -> [Client; 2] {
    let first = Client::new();
    let second = Client { queue: null_mut(), ..first }.with_queue(0);
    [first, second]
}

fn finish(client: &Client) {
    ok!(clFinish(client.queue));
}

#[test]
fn a_read_of_a_write_only_buffer_is_found_and_still_made() {
    let printed = checked(&[], || {
        let client = Client::new();
        let buffer = client.empty(CL_MEM_WRITE_ONLY, 16).unwrap();
        client.launch(client.kernel("a[i] = i;"), buffer, 4, &[]);
        client.launch(client.kernel("a[i] += 1;"), buffer, 4, &[]);
        assert_eq!(client.read(buffer), [1, 2, 3, 4]);
    });
    assert_eq!(errors(&printed), ["read of write-only global 'a[0]' in kernel 'k' [write-only]"]);
}

#[test]
fn commands_of_two_queues_race_only_on_common_bytes() {
    let printed = checked(&[], || {
        let [first, second] = two_queues();
        let buffer = first.buffer(&[0; 16]);
        first.launch(first.kernel("a[2 * i] = 1;"), buffer, 8, &[]);
        second.launch(second.kernel("a[2 * i + 1] = 2;"), buffer, 8, &[]);
        finish(&second);
        finish(&first);
        eprintln!("apart");
        let launch = first.launch(first.kernel("a[i] = 3;"), buffer, 8, &[]);
        second.try_read(buffer, 8, 8).unwrap();
        eprintln!("still apart");
        second.try_read(buffer, 7, 8).unwrap();
        wait(launch);
    });
    assert!(printed.starts_with("apart\nstill apart\n"), "{printed}");
    let [error] = errors(&printed)[..] else { panic!("{printed}") };
    assert!(error.ends_with(
        "on global 'a' between commands that no event orders in kernel 'k' [command-race]"
    ));
    assert!(printed.contains("a[i] = 3;") && printed.contains("read by a transfer"), "{printed}");
}

#[test]
fn every_way_to_order_commands_counts() {
    let printed = checked(&[], || {
        let [first, second] = two_queues();
        let (kernel, buffer) = (first.kernel("a[i] += 1;"), first.buffer(&[0; 8]));
        let launch = |client: &Client, after: &[Handle]| client.launch(kernel, buffer, 8, after);

        let by_event = launch(&second, &[launch(&first, &[])]);
        wait(by_event);
        let polled = launch(&first, &[]);
        eventually(|| status(polled) == CL_COMPLETE);
        launch(&second, &[]);
        second.read(buffer);

        // The second waits for a user event, which the first's callback sets.
        let (earlier, gate) = (launch(&first, &[]), first.gate());
        launch(&second, &[gate]);
        on_status(earlier, CL_COMPLETE, move |_| ok!(clSetUserEventStatus(gate, CL_COMPLETE)));
        finish(&second);

        let unordered = Client { queue: null_mut(), ..first }
            .with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        launch(&unordered, &[]);
        ok!(clEnqueueBarrierWithWaitList(unordered.queue, 0, null(), null_mut()));
        launch(&unordered, &[]);
        finish(&unordered);
        assert_eq!(first.read(buffer), [8; 8]);
    });
    assert_eq!(printed, "");
}

#[test]
fn commands_of_an_out_of_order_queue_race() {
    let printed = checked(&[], || {
        let client = Client::new().with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let (kernel, buffer) = (client.kernel("a[i] = i;"), client.buffer(&[0; 8]));
        client.launch(kernel, buffer, 8, &[]);
        client.launch(kernel, buffer, 8, &[]);
        finish(&client);
    });
    assert!(
        matches!(errors(&printed)[..], [one] if one.starts_with("write-write race")),
        "{printed}"
    );
}

#[test]
fn a_kernel_may_only_read_what_is_mapped_for_reading() {
    let printed = checked(&[], || {
        let client = Client::new();
        let (queue, buffer) = (client.queue, client.buffer(&[0; 16]));
        let map = |flags| {
            create!(clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, 32, 0, null(), null_mut()))
                .unwrap()
        };
        let unmap =
            |pointer| ok!(clEnqueueUnmapMemObject(queue, buffer, pointer, 0, null(), null_mut()));
        let (reads, writes) = (client.kernel("a[8 + i] = a[i];"), client.kernel("a[i] = 1;"));

        let pointer = map(CL_MAP_READ);
        client.launch(reads, buffer, 8, &[]);
        client.launch(writes, buffer, 8, &[]);
        unmap(pointer);
        let pointer = map(CL_MAP_WRITE);
        client.launch(reads, buffer, 8, &[]);
        unmap(pointer);
        client.launch(client.kernel("a[i] = 2;"), buffer, 8, &[]);
        finish(&client);
    });
    let want = [
        "write of global 'a' while it is mapped for reading in kernel 'k' [mapped-buffer]",
        "read of global 'a' while it is mapped for writing in kernel 'k' [mapped-buffer]",
    ];
    assert_eq!(errors(&printed), want);
}

#[test]
fn a_kernel_that_is_left_out_is_not_checked_and_initializes_its_buffers() {
    let source = "kernel void fill(global int *a) { a[get_global_id(0) / 2] = get_global_id(0); }
        kernel void stated(global int *a) { __assert(0); }
        kernel void k(global int *a) { a[get_global_id(0) + 5] = a[0]; }";
    let printed = checked(&[("HEDDLE_CHECK_KERNELS", "other, k*")], || {
        let client = Client::new();
        let (program, buffer) = (client.program(source, ""), client.empty(0, 32).unwrap());
        for name in [c"fill", c"stated", c"k"] {
            client.launch(create!(clCreateKernel(program, name.as_ptr())).unwrap(), buffer, 4, &[]);
        }
        finish(&client);
    });
    assert!(
        matches!(errors(&printed)[..], [one] if one.starts_with("out-of-bounds write")),
        "{printed}"
    );
}
