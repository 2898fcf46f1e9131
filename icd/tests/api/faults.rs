//! Wild accesses: a kernel's fail its event, and any other stays the host's.

use std::ffi::c_char;
use std::os::unix::process::ExitStatusExt;

use crate::client::*;

fn fault() {
    unsafe { std::ptr::write_volatile(8 as *mut u8, 1) };
}

#[test]
fn a_wild_access_fails_its_event_and_those_after_it() {
    for backend in BACKENDS {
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
            assert_eq!(client.run(kernel, &[64]), [-1]);
        });
    }
}

#[test]
fn a_thread_that_blocks_every_signal_survives_and_keeps_its_mask() {
    for backend in BACKENDS {
        isolated(&[("HEDDLE_BACKEND", backend), ("HEDDLE_THREADS", "1")], || {
            let client = Client::new();
            client.check_still_works();
            let kernel = client.kernel("a[i] = 1;");
            let mut mask = unsafe { std::mem::zeroed() };
            let past_end_of_file = unsafe {
                libc::sigfillset(&mut mask);
                libc::pthread_sigmask(libc::SIG_SETMASK, &mask, null_mut());
                let file = libc::memfd_create(c"empty".as_ptr(), 0);
                libc::mmap(null_mut(), 4096, libc::PROT_WRITE, libc::MAP_SHARED, file, 0)
            };
            assert_ne!(past_end_of_file, libc::MAP_FAILED);
            // They raise SIGSEGV and SIGBUS. A worker may take a launch, but hardly all.
            for address in [64 as Handle, past_end_of_file].repeat(20) {
                ok!(clSetKernelArgSVMPointer(kernel, 0, address.cast_const()));
                client.enqueue(kernel, &[1], &[], &[]).unwrap();
                assert_eq!(cl!(clFinish(client.queue)), CL_OUT_OF_RESOURCES);
            }
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, null(), &mut mask) };
            for signal in [libc::SIGSEGV, libc::SIGBUS] {
                assert_eq!(unsafe { libc::sigismember(&mask, signal) }, 1);
            }
        });
    }
}

#[test]
fn a_fault_in_what_a_kernel_calls_is_not_the_kernels() {
    /// To read, write, seek and close.
    #[repr(C)]
    struct Functions([*const (); 4]);
    unsafe extern "C" {
        static mut stdout: *mut libc::FILE;
        fn fopencookie(cookie: Handle, mode: *const c_char, with: Functions) -> *mut libc::FILE;
    }
    extern "C" fn write() {
        fault();
    }
    for backend in BACKENDS {
        let output = in_own_process(&[("HEDDLE_BACKEND", backend)], || {
            unsafe {
                libc::signal(libc::SIGSEGV, libc::SIG_DFL);
                let functions = Functions([null(), write as *const (), null(), null()]);
                stdout = fopencookie(null_mut(), c"w".as_ptr(), functions);
                libc::setvbuf(stdout, null_mut(), libc::_IONBF, 0);
            }
            let client = Client::new();
            wait(client.launch(client.kernel(r#"printf("x");"#), client.buffer(&[0]), 1, &[]));
        });
        assert_eq!(output.status.signal(), Some(libc::SIGSEGV), "{backend}");
        assert!(!String::from_utf8_lossy(&output.stderr).contains("failed"));
    }
}

/// Anything may be mapped between the code for whole groups and that for the smaller last one.
#[test]
fn a_launch_owns_nothing_between_its_pieces_of_code() {
    use heddle_runtime::compiler::ir::abi::NdRange;
    use heddle_runtime::compiler::{Annotations, front};
    use heddle_runtime::{Argument, Buffer, Launch, Program, Settings};
    isolated(&[], || {
        let bytes = b"kernel void k(global int *a) {
            a[get_global_id(0)] = get_local_size(0);
            barrier(CLK_GLOBAL_MEM_FENCE);
            a[get_global_id(0)] += get_local_id(0);
        }";
        let source = front::Source { name: "k.cl", bytes };
        let program = Program::build(source.into(), "-cl-std=CL3.0", Annotations::Drop);
        let kernel = program.unwrap().kernel("k").unwrap();
        let range = NdRange { dims: 1, offset: [0; 3], global: [19, 1, 1], local: [16, 1, 1] };
        let buffer = Argument::Buffer(Buffer::new(76).unwrap());
        let launch = Launch::new(&kernel, range, &[buffer], &Settings::default()).unwrap();
        launch.start();
        let mut pieces = 0;
        for line in std::fs::read_to_string("/proc/self/maps").unwrap().lines() {
            // Generated code has no file.
            let [span, "r-xp", _, _, "0"] = line.split_whitespace().collect::<Vec<_>>()[..] else {
                continue;
            };
            let bounds: Vec<_> =
                span.split('-').flat_map(|it| usize::from_str_radix(it, 16)).collect();
            let starts =
                |&at: &usize| launch.owns_instruction(at) && !launch.owns_instruction(at - 1);
            pieces += (bounds[0]..bounds[1]).filter(starts).count();
        }
        assert_eq!(pieces, 2);
    });
}
