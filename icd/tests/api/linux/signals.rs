//! A fault that is not a kernel's stays the host's, and so do its handlers and masks.

use std::ffi::c_char;
use std::os::unix::process::ExitStatusExt;

use crate::client::*;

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
