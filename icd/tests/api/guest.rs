//! The driver in someone else's process: faults, signals, forks, exits, limits and state.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use crate::client::*;

const SLOW: &str = "for (int j = 0; j < 20000; j++) a[i] = (a[i] * 3 + j) & 0xffff;";

fn fault() {
    unsafe { std::ptr::write_volatile(8 as *mut u8, 1) };
}

fn in_fork(body: impl FnOnce()) {
    let child = unsafe { libc::fork() };
    if child == 0 {
        unsafe { libc::alarm(120) };
        body();
        std::process::exit(PASSED);
    }
    let mut status = 0;
    unsafe { libc::waitpid(child, &mut status, 0) };
    assert_eq!(status, PASSED << 8);
}

#[test]
fn a_wild_access_fails_its_event_and_those_after_it() {
    for backend in ["", "cranelift", "interpreter"] {
        let [_, stderr] = isolated(&[("HEDDLE_BACKEND", backend)], || {
            let client = Client::new();
            let buffer = client.buffer(&[0; 4096]);
            for body in ["*(global int *)(0x40 + (ulong)a[i]) = 1;", "a[i] = a[i + (1L << 58)];"] {
                let event = client.launch(client.kernel(body), buffer, 4096, &[]);
                let read = client.try_read(buffer, 0, 1);
                assert_eq!(read, Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
                assert_eq!(status(event), CL_OUT_OF_RESOURCES);
                client.check_still_works();
            }
            let reports = client.reports.lock().unwrap();
            assert_eq!(reports.len(), 2);
            assert_eq!(reports[0], "kernel 'k' failed: invalid memory access at address 0x40");
        });
        assert!(
            stderr.starts_with("heddle: kernel 'k' failed: invalid memory access at address 0x40")
        );
    }
}

#[test]
fn a_large_buffer_ends_at_a_guard_page() {
    let client = Client::new();
    let kernel = client.kernel("a[i] = 1;");
    for count in [1 << 15, 3 << 18] {
        let buffer = client.empty(0, 4 * count).unwrap();
        assert_eq!(wait(client.launch(kernel, buffer, count, &[])), CL_SUCCESS);
        client.launch(kernel, buffer, count + 1, &[]);
        assert_eq!(cl!(clFinish(client.queue)), CL_OUT_OF_RESOURCES);
        ok!(clFinish(client.queue));
    }
}

#[test]
fn the_hosts_own_fault_reaches_its_handler() {
    extern "C" fn handler(_: i32) {
        unsafe { libc::_exit(77) };
    }
    let output = in_own_process(&[], || {
        unsafe { libc::signal(libc::SIGSEGV, handler as *const () as usize) };
        Client::new().check_still_works();
        fault();
    });
    assert_eq!(output.status.code(), Some(77));
}

#[test]
fn the_hosts_own_fault_ends_it_if_it_has_no_handler() {
    let output = in_own_process(&[], || {
        unsafe { libc::signal(libc::SIGSEGV, libc::SIG_DFL) };
        Client::new().check_still_works();
        fault();
    });
    assert_eq!(output.status.signal(), Some(libc::SIGSEGV));
}

#[test]
fn without_traps_no_handler_is_installed() {
    isolated(&[("HEDDLE_TRAPS", "0")], || {
        unsafe { libc::signal(libc::SIGSEGV, libc::SIG_DFL) };
        Client::new().check_still_works();
        assert_eq!(unsafe { libc::signal(libc::SIGSEGV, libc::SIG_DFL) }, libc::SIG_DFL);
    });
}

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
fn the_process_can_exit_with_work_in_flight() {
    for delay in ["0", "1", "20"] {
        isolated(&[("DELAY", delay)], || {
            let client = Client::new();
            let (slow, buffer) = (client.kernel(SLOW), client.buffer(&[1; 1024]));
            (0..500).for_each(|_| _ = client.launch(slow, buffer, 1024, &[]));
            ok!(clFlush(client.queue));
            std::thread::sleep(Duration::from_millis(
                std::env::var("DELAY").unwrap().parse().unwrap(),
            ));
        });
    }
}

#[test]
fn a_failed_allocation_is_an_error_code() {
    isolated(&[], || {
        let client = Client::new();
        client.check_still_works();
        let cap = (memory_status("VmSize:") + (256 << 20)) as u64;
        unsafe { libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: cap, rlim_max: cap }) };
        assert_eq!(client.empty(0, 400 << 20), Err(CL_MEM_OBJECT_ALLOCATION_FAILURE));
        assert!(cl!(clSVMAlloc(client.context, 0, 400 << 20, 0)).is_null());
        client.check_still_works();
    });
}

#[test]
fn the_hosts_rounding_mode_is_neither_used_nor_changed() {
    unsafe extern "C" {
        fn fesetround(mode: i32) -> i32;
    }
    let upward = if cfg!(target_arch = "x86_64") { 0x800 } else { 0x40_0000 };
    let sum = || std::hint::black_box(1.0_f32) + std::hint::black_box(1e-10);
    isolated(&[], || {
        assert_eq!(unsafe { fesetround(upward) }, 0);
        let client = Client::new();
        let one = 1.0_f32.to_bits() as i32;
        for body in ["a[i] = as_int(as_float(a[i]) + 0x1p-30f);", "a[i] = as_int(1.0f + 0x1p-30f);"]
        {
            assert_eq!(client.run(client.kernel(body), &[one; 4096]), [one; 4096]);
        }
        assert!(sum() > 1.0);
    });
}

#[test]
fn a_small_stack_builds_and_runs_large_kernels() {
    let body = || {
        let client = Client::new();
        let (open, close) = ("(".repeat(200), ")".repeat(200));
        let kernel = client.kernel(&format!(
            "int p[1 << 18];
             for (int j = 0; j < 1 << 18; j++) p[j] = j ^ i;
             a[i] = p[{open}a[i]{close}];"
        ));
        assert_eq!(client.run(kernel, &[200_000; 2]), [200_000, 200_001]);
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(body).unwrap().join().unwrap();
}

/// In bytes.
fn memory_status(key: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    line.trim().strip_suffix(" kB").unwrap().parse::<usize>().unwrap() << 10
}

#[test]
fn released_programs_give_their_memory_back() {
    isolated(&[], || {
        let client = Client::new();
        let cycle = |amount: i32| {
            let kernel = client.kernel(&format!("a[i] += {amount};"));
            assert_eq!(client.run(kernel, &[1; 32]), [1 + amount; 32]);
            let maps = (amount == 0).then(|| std::fs::read_to_string("/proc/self/maps").unwrap());
            assert!(maps.is_none_or(|maps| !maps.contains(" rwx")));
            ok!(clReleaseKernel(kernel));
        };
        (0..50).for_each(cycle);
        let before = memory_status("VmRSS:");
        (50..650).for_each(cycle);
        assert!(memory_status("VmRSS:") < before + (2 << 20));
    });
}

#[test]
fn workers_keep_all_their_cores() {
    let cores = |task: std::path::PathBuf| {
        let status = std::fs::read_to_string(task.join("status")).unwrap();
        status.lines().find(|line| line.starts_with("Cpus_allowed:")).unwrap().to_owned()
    };
    isolated(&[("HEDDLE_THREADS", "4")], || {
        let client = Client::new();
        let (slow, own) = (client.kernel(SLOW), cores("/proc/self".into()));
        for _ in 0..5 {
            client.run(slow, &[1; 256]);
            std::thread::sleep(Duration::from_millis(5));
        }
        let tasks = || std::fs::read_dir("/proc/self/task").unwrap();
        eventually(|| tasks().all(|task| cores(task.unwrap().path()) == own));
    });
}

#[test]
fn idle_threads_sleep() {
    let threads = || std::fs::read_dir("/proc/self/task").unwrap().map(|task| task.unwrap().path());
    let activity = || -> Vec<String> {
        let statuses = threads().map(|task| std::fs::read_to_string(task.join("status")).unwrap());
        let ours = statuses.filter(|status| status.starts_with("Name:\theddle-"));
        let telling = |line: &&str| line.starts_with("State:") || line.contains("ctxt_switches");
        ours.map(|status| status.lines().filter(telling).collect()).collect()
    };
    isolated(&[], || {
        let client = Client::new();
        client.check_still_works();
        client.launch(client.kernel(SLOW), client.buffer(&[1]), 1, &[client.gate()]);
        eventually(|| {
            let before = activity();
            std::thread::sleep(Duration::from_millis(100));
            !before.is_empty()
                && before == activity()
                && before.iter().all(|it| it.contains("sleeping"))
        });
    });
}
