//! The driver in someone else's process: exits, stacks, threads and state.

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
fn the_hosts_rounding_mode_is_neither_used_nor_changed() {
    unsafe extern "C" {
        fn fesetround(mode: i32) -> i32;
    }
    let sum = || std::hint::black_box(1.0_f32) + std::hint::black_box(1e-10);
    isolated(&[], || {
        assert_eq!(unsafe { fesetround(crate::system::ROUND_UPWARD) }, 0);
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
