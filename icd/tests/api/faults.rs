//! Wild accesses: a kernel's fail its event.

use heddle_runtime::os::c_library::{CopyError, copy_checked};

use crate::client::*;

#[test]
fn a_wild_access_fails_its_event_and_those_after_it() {
    for backend in BACKENDS {
        let [_, stderr] = isolated(&[("HEDDLE_BACKEND", backend)], || {
            let client = Client::new();
            let buffer = client.buffer(&[0; 4096]);
            // Arm ignores the top byte of an address, so the second stays below that.
            for body in ["*(global int *)(0x40 + (ulong)a[i]) = 1;", "a[i] = a[i + (1L << 53)];"] {
                let event = client.launch(client.kernel(body), buffer, 4096, &[]);
                let read = client.try_read(buffer, 0, 1);
                assert_eq!(read, Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
                assert_eq!(status(event), CL_OUT_OF_RESOURCES);
                client.check_still_works();
            }
            let reports = client.reports.lock().unwrap();
            // Each failure, and each read that it cancelled.
            assert_eq!(reports.len(), 4);
            let is_interpreted = std::env::var("HEDDLE_BACKEND").unwrap() == "interpreter";
            let line = if is_interpreted { "" } else { ", in program.cl:1" };
            let what = "kernel 'k' failed: invalid memory access at address 0x40";
            assert_eq!(reports[0], format!("{what}{line}; `heddle check` tells more"));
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
fn every_kind_of_access_is_caught() {
    for backend in BACKENDS {
        isolated(&[("HEDDLE_BACKEND", backend)], || {
            let client = Client::new();
            let buffer = client.buffer(&[0]);
            let mut bodies = vec![
                "atomic_inc((global int *)p);".to_owned(),
                "atom_add((global long *)p, 1);".to_owned(),
            ];
            for element in ["char", "short", "int", "long"] {
                bodies.push(format!("a[i] = *(global {element} *)p;"));
                bodies.push(format!("*(global {element} *)p = 1;"));
            }
            for body in bodies {
                let kernel = client.kernel(&format!("ulong p = a[i]; {body}"));
                client.launch(kernel, buffer, 1, &[]);
                assert_eq!(cl!(clFinish(client.queue)), CL_OUT_OF_RESOURCES, "{body}");
            }
            let kernel = client.kernel(r#"a[i] = printf("%s", (constant char *)(ulong)a[i]);"#);
            // Where the system cannot check a string, it faults like any other access.
            let is_checked =
                matches!(unsafe { copy_checked(64, &mut [0]) }, Err(CopyError::Unmapped));
            let buffer = client.buffer(&[64]);
            client.launch(kernel, buffer, 1, &[]);
            let failure = Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
            assert_eq!(
                client.try_read(buffer, 0, 1),
                if is_checked { Ok(vec![-1]) } else { failure }
            );
        });
    }
}
