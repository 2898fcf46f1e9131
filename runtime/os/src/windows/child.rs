//! Runs another program as if it were this one: Ctrl+C is left to it, and its end becomes ours.

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::os::windows::process::ExitStatusExt;
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::ptr::null;
use std::sync::LazyLock;

use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::core::BOOL;

/// Starts the program, and waits for its end.
pub fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
    /// The console sends these to the program too. Ignoring them instead would be inherited.
    extern "system" fn survive(event: u32) -> BOOL {
        [CTRL_C_EVENT, CTRL_BREAK_EVENT].contains(&event).into()
    }
    // SAFETY: the handler touches nothing.
    let set_handler = |is_on: bool| unsafe { SetConsoleCtrlHandler(Some(survive), is_on.into()) };
    set_handler(true);
    let status = spawn_tied(command).and_then(|mut child| child.wait());
    set_handler(false);
    status
}

/// Gives the exit code that a program gave.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let code = status.code().unwrap_or(1);
    // That of a crash has 32 bits, which an `ExitCode` cannot hold.
    u8::try_from(code).map_or_else(|_| std::process::exit(code), ExitCode::from)
}

/// Starts a process that the system ends if this one is killed.
pub fn spawn_tied(command: &mut Command) -> io::Result<Child> {
    static JOB: LazyLock<Option<OwnedHandle>> = LazyLock::new(job_that_ends_with_this_process);
    let child = command.spawn()?;
    if let Some(job) = &*JOB {
        // SAFETY: both handles are open. If this fails, the child still runs.
        unsafe { AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle()) };
    }
    Ok(child)
}

fn job_that_ends_with_this_process() -> Option<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    // What the child starts in turn may outlive it, as it would without this command.
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
    let (kind, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
    // SAFETY: the handle is new, and the limits have that size.
    unsafe {
        let job = HandleOrNull::from_raw_handle(CreateJobObjectW(null(), null()));
        let job = OwnedHandle::try_from(job).ok()?;
        SetInformationJobObject(job.as_raw_handle(), kind, (&raw const limits).cast(), size);
        Some(job)
    }
}

/// That of a program that has given this exit code.
pub fn status_of(code: u8) -> ExitStatus {
    ExitStatus::from_raw(code.into())
}
