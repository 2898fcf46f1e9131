//! What needs exceptions and unwinding, and what the other tests need of the system.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use windows_sys::Win32::System::Diagnostics::Debug::*;
use windows_sys::Win32::System::Threading::*;

use crate::client::*;

const LAST_RESORT: i32 = 78;

fn end_process(code: u32) -> ! {
    unsafe { TerminateProcess(GetCurrentProcess(), code) };
    unreachable!()
}

/// For a test's own process, which may be meant to crash. It then ends with [`LAST_RESORT`].
pub fn leave_no_crash_report() {
    unsafe extern "system" fn end(_: *const EXCEPTION_POINTERS) -> i32 {
        end_process(LAST_RESORT as u32)
    }
    unsafe { SetUnhandledExceptionFilter(Some(end)) };
}

pub fn end_process_after(seconds: u32) {
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_secs(seconds.into()));
        end_process(1)
    });
}

/// The C library's number for rounding up, in which Microsoft's and MinGW's differ.
pub const ROUND_UPWARD: i32 = if cfg!(target_env = "msvc") { 0x200 } else { 0x800 };

/// The system gives a fiber at least 64 KiB, and a guard page.
pub fn on_fiber(bytes: usize, entry: extern "C" fn()) {
    unsafe extern "system" fn start(parameter: Handle) {
        let (entry, thread) = unsafe { *parameter.cast::<(extern "C" fn(), Handle)>() };
        entry();
        unsafe { SwitchToFiber(thread) };
    }
    unsafe {
        let parameter = (entry, ConvertThreadToFiber(null()));
        let fiber = CreateFiberEx(bytes, bytes, 0, Some(start), input(&parameter));
        SwitchToFiber(fiber);
        DeleteFiber(fiber);
        ConvertFiberToThread();
    }
}

#[test]
fn the_hosts_own_fault_reaches_its_handler() {
    unsafe extern "system" fn handler(_: *mut EXCEPTION_POINTERS) -> i32 {
        end_process(77)
    }
    let output = in_own_process(&[], || {
        Client::new().check_still_works();
        unsafe { AddVectoredExceptionHandler(0, Some(handler)) };
        fault();
    });
    assert_eq!(output.status.code(), Some(77));
}

#[test]
fn the_hosts_own_fault_ends_it_if_it_has_no_handler() {
    let output = in_own_process(&[], || {
        Client::new().check_still_works();
        fault();
    });
    assert_eq!(output.status.code(), Some(LAST_RESORT));
}

/// The host's last resort is a handler of the thread's outermost frame, which the system finds only
/// by unwinding through all frames between.
#[test]
fn the_system_unwinds_through_a_kernel_and_its_helpers() {
    for backend in ["", "cranelift"] {
        let output = in_own_process(&[("HEDDLE_BACKEND", backend), ("HEDDLE_TRAPS", "0")], || {
            let client = Client::new();
            let source = "__attribute__((noinline)) void set(ulong at, int i) {
                    int p[3000];
                    for (int j = 0; j < 3000; j++) p[j] = j ^ i;
                    *(global int *)at = p[i];
                }
                kernel void k(global int *a) { set(a[0], a[0]); a[0]++; }";
            wait(client.launch(
                kernel_of(client.program(source, "")),
                client.buffer(&[64]),
                1,
                &[],
            ));
        });
        assert_eq!(output.status.code(), Some(LAST_RESORT), "{backend}");
    }
}

#[test]
fn a_callback_that_ends_its_thread_does_not_hold_up_the_next() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    isolated(&[], || {
        let client = Client::new();
        let gate = client.gate();
        let event = client.launch(client.kernel("a[i]++;"), client.buffer(&[0]), 1, &[gate]);
        for _ in 0..3 {
            on_status(event, CL_COMPLETE, |_| {
                CALLS.fetch_add(1, Ordering::SeqCst);
                unsafe { ExitThread(0) }
            });
        }
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        eventually(|| CALLS.load(Ordering::SeqCst) == 3);
    });
}
