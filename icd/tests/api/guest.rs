//! The driver in someone else's process: exits, limits, threads and state.

use std::time::Duration;

use crate::client::*;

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

/// On several nodes of memory, each worker would get the cores of only one.
fn keep_to_one_node() {
    const BYTES: usize = size_of::<libc::cpu_set_t>();
    let node_of = |core: usize| {
        let entries = std::fs::read_dir(format!("/sys/devices/system/cpu/cpu{core}")).ok()?;
        entries
            .flatten()
            .map(|it| it.file_name())
            .find(|name| name.as_encoded_bytes().starts_with(b"node"))
    };
    unsafe {
        let (mut cores, own) = (std::mem::zeroed(), node_of(libc::sched_getcpu() as usize));
        assert_eq!(libc::sched_getaffinity(0, BYTES, &mut cores), 0);
        (0..8 * BYTES)
            .filter(|&core| node_of(core) != own)
            .for_each(|core| libc::CPU_CLR(core, &mut cores));
        assert_eq!(libc::sched_setaffinity(0, BYTES, &cores), 0);
    }
}

#[test]
fn groups_that_wait_for_each_other_get_a_thread_each() {
    for threads in ["2", "70"] {
        isolated(&[("HEDDLE_THREADS", threads)], || {
            let client = Client::new();
            let units =
                query!(u32, clGetDeviceInfo(device(), CL_DEVICE_MAX_COMPUTE_UNITS)) as usize;
            let kernel = client.kernel(
                "local int arrived; arrived = atomic_inc(a); while (atomic_add(a, 0) < get_num_groups(0));",
            );
            for _ in 0..2 {
                let buffer = client.buffer(&[0]);
                set_arg(kernel, 0, &buffer);
                client.enqueue(kernel, &[units], &[1], &[]).unwrap();
                assert_eq!(client.read(buffer), [units as i32]);
            }
        });
    }
}

#[test]
fn threads_are_started_only_for_work_that_needs_them() {
    isolated(&[("HEDDLE_THREADS", "2000")], || {
        assert_eq!(query!(u32, clGetDeviceInfo(device(), CL_DEVICE_MAX_COMPUTE_UNITS)), 2000);
        let client = Client::new();
        assert_eq!(client.run(client.kernel("a[i]++;"), &[1]), [2]);
        await_sleep();
        assert!(thread_statuses("").len() < 10);
    });
}

#[test]
fn workers_keep_all_their_cores() {
    let cores = |task: std::path::PathBuf| {
        let status = std::fs::read_to_string(task.join("status")).unwrap();
        status.lines().find(|line| line.starts_with("Cpus_allowed:")).unwrap().to_owned()
    };
    isolated(&[("HEDDLE_THREADS", "4")], || {
        keep_to_one_node();
        let client = Client::new();
        let (slow, own) = (client.kernel(SLOW), cores("/proc/thread-self".into()));
        for _ in 0..5 {
            client.run(slow, &[1; 256]);
            std::thread::sleep(Duration::from_millis(5));
        }
        eventually(|| {
            thread_statuses("").iter().all(|status| status.lines().any(|line| line == own))
        });
    });
}

#[test]
fn idle_threads_sleep() {
    isolated(&[], || {
        let client = Client::new();
        client.check_still_works();
        client.launch(client.kernel(SLOW), client.buffer(&[1]), 1, &[client.gate()]);
        await_sleep();
    });
}

#[test]
fn workers_keep_their_cores_if_the_host_pins_itself() {
    const BYTES: usize = size_of::<libc::cpu_set_t>();
    let cores = |status: &str| {
        status.lines().find(|line| line.starts_with("Cpus_allowed:")).unwrap().to_owned()
    };
    isolated(&[], || {
        keep_to_one_node();
        let client = Client::new();
        let all = cores(&std::fs::read_to_string("/proc/thread-self/status").unwrap());
        unsafe {
            let mut one = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut one);
            assert_eq!(libc::sched_setaffinity(0, BYTES, &one), 0);
        }
        client.check_still_works();
        eventually(|| {
            let ours = thread_statuses("");
            !ours.is_empty() && ours.iter().all(|status| cores(status) == all)
        });
    });
}

#[test]
fn many_buffers_leave_the_process_its_mappings() {
    isolated(&[], || {
        let client = Client::new();
        for (count, size) in [(5000, 1 << 20), (35_000, 128 << 10)] {
            (0..count).for_each(|_| _ = client.empty(0, size).unwrap());
        }
        assert!(std::fs::read_to_string("/proc/self/maps").unwrap().lines().count() < 15_000);
        client.check_still_works();
    });
}

#[test]
fn filled_buffers_take_little_more_than_their_size() {
    isolated(&[], || {
        let client = Client::new();
        client.check_still_works();
        for kibibytes in [1024, 128, 1280, 2624, 3072, 4096] {
            let (values, count) = (vec![1; kibibytes << 8], (32 << 10) / kibibytes);
            let before = memory_status("VmRSS:");
            (0..count).for_each(|_| _ = client.buffer(&values));
            let ratio =
                (memory_status("VmRSS:") - before) as f64 / (count * kibibytes * 1024) as f64;
            assert!(ratio < 1.25, "{kibibytes} KiB: {ratio}");
        }
    });
}

#[test]
fn kernels_run_where_writable_memory_may_not_become_code() {
    for backend in ["", "cranelift"] {
        isolated(&[("HEDDLE_BACKEND", backend)], || {
            refuse_to_make_memory_executable();
            let client = Client::new();
            let source = "__attribute__((noinline)) int twice(int x) { return 2 * x; }
                kernel void k(global int *a) { a[0] = twice(a[0]); }";
            assert_eq!(client.run(kernel_of(client.program(source, "")), &[21]), [42]);
            assert!(std::fs::read_to_string("/proc/self/maps").unwrap().contains("heddle-code"));
        });
    }
}

/// For this thread, with the filter that systemd uses, which needs no recent Linux.
fn refuse_to_make_memory_executable() {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
    const NUMBER: u32 = 0;
    const THIRD_ARGUMENT: u32 = 32;
    let step = |code: u32, k: u32, jf: u8| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, NUMBER, 0),
        step(BPF_JMP | BPF_JEQ, libc::SYS_mprotect as u32, 3),
        step(BPF_LD | BPF_W | BPF_ABS, THIRD_ARGUMENT, 0),
        step(BPF_JMP | BPF_JSET, libc::PROT_EXEC as u32, 1),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64) }, 0);
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const filter) }, 0);
}
