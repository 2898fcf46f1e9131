//! Order, failure and callbacks.

use std::collections::HashSet;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::client::*;

#[test]
fn commands_run_without_a_wait_or_a_flush() {
    for threads in ["1", "3"] {
        isolated(&[("HEDDLE_THREADS", threads)], || {
            let (client, count) = (Client::new(), AtomicI32::new(0));
            let kernel = client.kernel("atomic_inc(a);");
            ok!(clSetKernelArgSVMPointer(kernel, 0, input(&count)));
            for round in 1..=20 {
                client.enqueue(kernel, &[1], &[], &[]).unwrap();
                eventually(|| count.load(SeqCst) == round);
            }
        });
    }
}

#[test]
fn commands_run_while_the_host_is_busy_with_another_queue() {
    for threads in ["1", "2"] {
        isolated(&[("HEDDLE_THREADS", threads)], || {
            let (client, count) = (Client::new(), AtomicI32::new(0));
            let (other, buffer) = (client.with_queue(0), client.buffer(&[0]));
            let kernel = client.kernel("atomic_inc(a);");
            ok!(clSetKernelArgSVMPointer(kernel, 0, input(&count)));
            for round in 1..=5 {
                client.enqueue(kernel, &[1], &[], &[]).unwrap();
                while count.load(SeqCst) != round {
                    assert_eq!(other.read(buffer), [0]);
                }
            }
        });
    }
}

#[test]
fn an_out_of_order_queue_passes_a_blocked_command_but_no_barrier() {
    let client = Client::new().with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let (gate, buffer) = (client.gate(), client.buffer(&[1]));
    let blocked = client.launch(client.kernel("a[i] *= 10;"), buffer, 1, &[gate]);
    assert_eq!(wait(client.launch(client.kernel("a[i] += 2;"), buffer, 1, &[])), CL_SUCCESS);
    ok!(clEnqueueBarrier(client.queue));
    let last = client.launch(client.kernel("a[i] += 5;"), buffer, 1, &[]);
    assert_eq!([status(blocked), status(last)], [CL_SUBMITTED; 2]);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(cl!(clSetUserEventStatus(gate, CL_COMPLETE)), CL_INVALID_OPERATION);
    ok!(clFinish(client.queue));
    assert_eq!(client.read(buffer), [35]);
}

#[test]
fn failure_spreads_to_dependents_and_their_callbacks() {
    for fails_first in [false, true] {
        let client = Client::new();
        let (gate, buffer, kernel) = (client.gate(), client.buffer(&[1]), client.kernel("a[i]++;"));
        if fails_first {
            ok!(clSetUserEventStatus(gate, -77));
        }
        let first = client.launch(kernel, buffer, 1, &[gate]);
        let second = client.with_queue(0).launch(kernel, buffer, 1, &[first]);
        let (sender, seen) = channel();
        for event in [gate, first, second] {
            let sender = sender.clone();
            on_status(event, CL_COMPLETE, move |status| sender.send(status).unwrap());
        }
        if !fails_first {
            ok!(clSetUserEventStatus(gate, -77));
        }
        const CANCELLED: i32 = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        assert_eq!(wait(second), CANCELLED);
        assert!(seen.iter().take(3).eq([-77, CANCELLED, CANCELLED]));
        assert_eq!(client.read(buffer), [1]);
    }
}

#[test]
fn a_long_chain_fails_without_recursion() {
    let client = Client::new();
    let (gate, mut last) = (client.gate(), null_mut());
    ok!(clEnqueueWaitForEvents(client.queue, 1, &raw const gate));
    (0..200_000).for_each(|_| ok!(clEnqueueBarrier(client.queue)));
    ok!(clEnqueueMarker(client.queue, &raw mut last));
    ok!(clSetUserEventStatus(gate, -1));
    assert!(status(last) < 0);
}

#[test]
fn callbacks_come_in_order_and_may_block_in_the_api() {
    let client = Client::new();
    let (gate, buffer, kernel) = (client.gate(), client.buffer(&[1]), client.kernel("a[i]++;"));
    let event = client.launch(kernel, buffer, 1, &[gate]);
    let (sender, seen) = channel();
    for wanted in [CL_COMPLETE, CL_RUNNING, CL_SUBMITTED] {
        let sender = sender.clone();
        on_status(event, wanted, move |status| sender.send(status).unwrap());
    }
    on_status(event, CL_COMPLETE, move |_| sender.send(client.run(kernel, &[98])[0]).unwrap());
    ok!(clReleaseEvent(event));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert!(seen.iter().eq([CL_SUBMITTED, CL_RUNNING, CL_COMPLETE, 99]));
}

#[test]
fn a_callback_may_need_a_lock_that_the_waiter_holds() {
    let (client, lock) = (Client::new(), Arc::new(Mutex::new(false)));
    let gate = client.gate();
    let event = client.launch(client.kernel("a[i]++;"), client.buffer(&[1]), 1, &[gate]);
    let (held, shared) = (lock.lock().unwrap(), lock.clone());
    on_status(event, CL_COMPLETE, move |_| *shared.lock().unwrap() = true);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clFinish(client.queue));
    drop(held);
    eventually(|| *lock.lock().unwrap());
}

#[test]
fn profiling_times_ascend() {
    let plain = Client::new();
    let client = plain.with_queue(CL_QUEUE_PROFILING_ENABLE);
    let (buffer, kernel) = (client.buffer(&[0; 4096]), client.kernel("a[i]++;"));
    let events = [(); 2].map(|()| client.launch(kernel, buffer, 4096, &[]));
    ok!(clFinish(client.queue));
    let time = |event, name| query!(u64, clGetEventProfilingInfo(event, name));
    let names = CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE;
    assert!(names.map(|name| time(events[0], name)).is_sorted());
    assert!(
        time(events[0], CL_PROFILING_COMMAND_END) <= time(events[1], CL_PROFILING_COMMAND_START)
    );
    let untimed = plain.launch(kernel, buffer, 1, &[]);
    assert_eq!(wait(untimed), CL_SUCCESS);
    let code =
        cl!(clGetEventProfilingInfo(untimed, CL_PROFILING_COMMAND_END, 0, null_mut(), null_mut()));
    assert_eq!(code, CL_PROFILING_INFO_NOT_AVAILABLE);
}

#[test]
fn a_blocked_callback_holds_up_no_other_context() {
    let (release, released) = channel::<()>();
    let blocked = Client::new().gate();
    on_status(blocked, CL_COMPLETE, move |_| _ = released.recv());
    ok!(clSetUserEventStatus(blocked, CL_COMPLETE));
    let (other, (sender, seen)) = (Client::new().gate(), channel());
    on_status(other, CL_COMPLETE, move |status| sender.send(status).unwrap());
    ok!(clSetUserEventStatus(other, CL_COMPLETE));
    assert_eq!(seen.recv_timeout(Duration::from_secs(120)), Ok(CL_COMPLETE));
    drop(release);
}

#[test]
fn many_contexts_share_few_callback_threads() {
    isolated(&[], || {
        let (sender, seen) = channel();
        for _ in 0..500 {
            let (gate, sender) = (Client::new().gate(), sender.clone());
            on_status(gate, CL_COMPLETE, move |_| {
                sender.send(std::thread::current().id()).unwrap()
            });
            ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        }
        assert!(seen.iter().take(500).collect::<HashSet<_>>().len() <= 64);
    });
}
