//! A forked child, whatever the parent's threads were doing.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::channel;

use super::in_fork;
use crate::client::*;

#[test]
fn a_forked_child_can_use_old_and_new_contexts() {
    isolated(&[], || {
        let client = Client::new();
        let (slow, buffer) = (client.kernel(SLOW), client.buffer(&[1; 64]));
        for _ in 0..4 {
            let busy = client.with_queue(0);
            let event = busy.launch(slow, buffer, 64, &[]);
            in_fork(|| {
                wait(event);
                client.check_still_works();
                Client::new().check_still_works();
            });
            assert_eq!(wait(event), CL_SUCCESS);
        }
    });
}

#[test]
fn a_fork_amid_many_short_commands_leaves_no_lock_taken() {
    isolated(&[], || {
        let client = Client::new();
        let (kernel, buffer) = (client.kernel("a[i]++;"), client.buffer(&[0; 8]));
        for _ in 0..40 {
            let (busy, gate) = (client.with_queue(0), client.gate());
            (0..2000).for_each(|_| ok!(clReleaseEvent(busy.launch(kernel, buffer, 8, &[gate]))));
            ok!(clSetUserEventStatus(gate, CL_COMPLETE));
            in_fork(|| assert_eq!(client.run(kernel, &[1; 8]), [2; 8]));
            ok!(clFinish(busy.queue));
        }
    });
}

#[test]
fn a_fork_amid_calls_of_other_threads_leaves_no_lock_taken() {
    for check in ["0", "1"] {
        isolated(&[("HEDDLE_CHECK", check)], || {
            let client = Client::new();
            let (kernel, buffer) = (client.kernel("a[i] = 1;"), client.buffer(&[0; 8]));
            set_arg(kernel, 0, &buffer);
            let program = client.source("kernel void k() {}");
            let [kernel, program] = [kernel, program].map(|handle| handle as usize);
            let objects = move || {
                let event = client.enqueue(kernel as Handle, &[8], &[], &[]).unwrap();
                on_status(event, CL_COMPLETE, |_| {});
                wait(event);
                ok!(clReleaseEvent(event));
                ok!(clReleaseMemObject(client.empty(0, 1 << 17).unwrap()));
                for _ in 0..50 {
                    cl!(clSVMFree(client.context, cl!(clSVMAlloc(client.context, 0, 64, 0))));
                }
            };
            let builds = move || {
                assert_eq!(build(program as Handle, ""), CL_SUCCESS);
                let first_launch = client.kernel("a[i] = 2;");
                assert_eq!(client.run(first_launch, &[0]), [2]);
                ok!(clReleaseKernel(first_launch));
            };
            let (done, (ready, started)) = (AtomicBool::new(false), channel());
            std::thread::scope(|scope| {
                for work in [&objects as &(dyn Fn() + Sync), &builds] {
                    scope.spawn(|| {
                        work();
                        ready.send(()).unwrap();
                        while !done.load(Relaxed) {
                            work();
                        }
                    });
                    started.recv().unwrap();
                }
                for _ in 0..30 {
                    in_fork(|| {
                        // A command that was running has failed, which must be seen first.
                        cl!(clFinish(client.queue));
                        objects();
                        builds();
                    });
                }
                done.store(true, Relaxed);
            });
        });
    }
}

#[test]
fn a_fork_waits_neither_for_a_wait_nor_for_a_callback() {
    isolated(&[], || {
        let client = Client::new();
        let (gate, complete) = (client.gate() as usize, client.gate());
        ok!(clSetUserEventStatus(complete, CL_COMPLETE));
        let (complete, (entered, inside), (release, released)) =
            (complete as usize, channel(), channel());
        let waiter = std::thread::spawn(move || {
            on_status(complete as Handle, CL_COMPLETE, move |_| {
                entered.send(()).unwrap();
                released.recv().unwrap()
            });
            wait(gate as Handle)
        });
        inside.recv().unwrap();
        in_fork(|| client.check_still_works());
        release.send(()).unwrap();
        (0..5).for_each(|_| in_fork(|| client.check_still_works()));
        ok!(clSetUserEventStatus(gate as Handle, CL_COMPLETE));
        assert_eq!(waiter.join().unwrap(), CL_SUCCESS);
    });
}
