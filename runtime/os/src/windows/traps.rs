//! A vectored handler sees each exception before the host's frames do, and passes on what is not a
//! kernel's fault.

use std::ptr::null;
use std::sync::OnceLock;

use windows_sys::Win32::Foundation::{
    EXCEPTION_ACCESS_VIOLATION, EXCEPTION_IN_PAGE_ERROR, GetLastError, SetLastError,
};
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, EXCEPTION_CONTINUE_EXECUTION, EXCEPTION_CONTINUE_SEARCH,
    EXCEPTION_POINTERS,
};
use windows_sys::Win32::System::Threading::{
    TLS_OUT_OF_INDEXES, TlsAlloc, TlsGetValue, TlsSetValue,
};

use crate::traps::{Entry, Fault, Frame};

/// The stack pointer of [`call`], and where it goes on.
pub type Exit = [u64; 2];

/// Finds the thread's frame. A `thread_local` may allocate at its first use, which the handler must
/// not do: the fault may be the allocator's.
static SLOT: OnceLock<u32> = OnceLock::new();

pub fn install_handler() {
    const AS_THE_FIRST: u32 = 1;
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe {
        let slot = TlsAlloc();
        if slot != TLS_OUT_OF_INDEXES {
            SLOT.get_or_init(|| slot);
            AddVectoredExceptionHandler(AS_THE_FIRST, Some(handle));
        }
    }
}

/// No thread can block its faults on Windows.
pub struct Unblocked;

impl Unblocked {
    pub fn enter() -> Self {
        Self
    }
}

/// Calls `entry`, with the frame known to the handler.
///
/// # Safety
/// As for [`catch`](crate::traps::catch). Only this thread touches the frame.
pub unsafe fn watch(frame: *mut Frame, entry: Entry, data: &mut &mut dyn FnMut()) {
    // SAFETY: the frame outlives its entry in the slot.
    unsafe {
        SLOT.get().inspect(|&&slot| _ = TlsSetValue(slot, frame.cast()));
        call(data, entry, &raw mut (*frame).exit);
        SLOT.get().inspect(|&&slot| _ = TlsSetValue(slot, null()));
    }
}

unsafe extern "system" fn handle(exception: *mut EXCEPTION_POINTERS) -> i32 {
    let Some(&slot) = SLOT.get() else { return EXCEPTION_CONTINUE_SEARCH };
    // SAFETY: the system passes valid pointers, and the slot holds null or this thread's frame.
    unsafe {
        let (record, registers) =
            (&*(*exception).ExceptionRecord, &mut *(*exception).ContextRecord);
        if ![EXCEPTION_ACCESS_VIOLATION, EXCEPTION_IN_PAGE_ERROR].contains(&record.ExceptionCode) {
            return EXCEPTION_CONTINUE_SEARCH;
        }
        // Reading a slot clears the thread's last error, which is the host's.
        let last_error = GetLastError();
        let frame = TlsGetValue(slot).cast::<Frame>().as_mut();
        SetLastError(last_error);
        let instruction = registers.Rip as usize;
        let Some(frame) = frame.filter(|frame| (frame.is_kernels)(instruction)) else {
            return EXCEPTION_CONTINUE_SEARCH;
        };
        let address = Some(record.ExceptionInformation[1]).filter(|&address| address != usize::MAX);
        frame.fault = Some(Fault { address, instruction });
        [registers.Rsp, registers.Rip] = frame.exit;
    }
    EXCEPTION_CONTINUE_EXECUTION
}

/// Saves every register that a callee must keep, and tells the system where. So they come back after
/// a fault, and also when an exception of the host's unwinds through generated code.
#[unsafe(naked)]
unsafe extern "C" fn call(data: &mut &mut dyn FnMut(), entry: Entry, exit: *mut Exit) {
    std::arch::naked_asm!(
        ".seh_proc {call}",
        ".irp register, rbp, rbx, rsi, rdi, r12, r13, r14, r15",
        r"push \register",
        r".seh_pushreg \register",
        ".endr",
        // The callee's 32 bytes for its arguments, ten registers, and 8 to align.
        "sub rsp, 200",
        ".seh_stackalloc 200",
        ".irp number, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        r"movaps [rsp + 16 * (\number - 4)], xmm\number",
        r".seh_savexmm xmm\number, 16 * (\number - 4)",
        ".endr",
        ".seh_endprologue",
        "lea rax, [rip + 2f]",
        "mov [r8], rsp",
        "mov [r8 + 8], rax",
        "call rdx",
        "2:",
        ".irp number, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        r"movaps xmm\number, [rsp + 16 * (\number - 4)]",
        ".endr",
        "add rsp, 200",
        ".irp register, r15, r14, r13, r12, rdi, rsi, rbx, rbp",
        r"pop \register",
        ".endr",
        "ret",
        ".seh_endproc",
        call = sym call,
    );
}
