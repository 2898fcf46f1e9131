//! When the driver's threads run, and on which cores.

use std::time::Duration;

use super::{await_sleep, thread_statuses};
use crate::client::*;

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
