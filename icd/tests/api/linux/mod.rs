//! What needs signals, `fork`, `/proc` or limits, and what the other tests need of the system.

mod background;
mod disk_cache;
mod forks;
mod memory;
mod signals;
mod threads;

use std::time::Duration;

use crate::client::*;

/// For a test's own process, which may be meant to crash.
pub fn leave_no_crash_report() {
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
}

pub fn end_process_after(seconds: u32) {
    unsafe { libc::alarm(seconds) };
}

/// The C library's number for rounding up.
pub const ROUND_UPWARD: i32 = if cfg!(target_arch = "x86_64") { 0x800 } else { 0x40_0000 };

/// The fiber's stack lies within the thread's, where it seems to have plenty of room below it.
pub fn on_fiber(bytes: usize, entry: extern "C" fn()) {
    const PAINT: u8 = 0xa5;
    let mut memory = [PAINT; 512 << 10];
    let (below, stack) = memory.split_at_mut((512 << 10) - bytes);
    unsafe {
        let [mut thread, mut fiber]: [libc::ucontext_t; 2] = std::mem::zeroed();
        libc::getcontext(&mut fiber);
        (fiber.uc_stack.ss_sp, fiber.uc_stack.ss_size) = (stack.as_mut_ptr().cast(), stack.len());
        fiber.uc_link = &raw mut thread;
        libc::makecontext(&mut fiber, entry, 0);
        assert_eq!(libc::swapcontext(&raw mut thread, &fiber), 0);
    }
    let lowest = std::hint::black_box(&*below).iter().position(|&byte| byte != PAINT);
    assert_eq!(lowest.map(|at| below.len() - at), None, "bytes past the fiber's end");
}

/// The `status` of each of the driver's threads whose name goes on like this.
fn thread_statuses(name: &str) -> Vec<String> {
    let tasks = std::fs::read_dir("/proc/self/task").unwrap();
    let statuses =
        tasks.filter_map(|it| std::fs::read_to_string(it.ok()?.path().join("status")).ok());
    statuses.filter(|status| status.starts_with(&format!("Name:\theddle-{name}"))).collect()
}

/// Waits until none of the driver's threads has run for a tenth of a second.
fn await_sleep() {
    let activity = || -> Vec<String> {
        let telling = |line: &&str| line.starts_with("State:") || line.contains("ctxt_switches");
        thread_statuses("").iter().map(|status| status.lines().filter(telling).collect()).collect()
    };
    eventually(|| {
        let before = activity();
        std::thread::sleep(Duration::from_millis(100));
        !before.is_empty()
            && before == activity()
            && before.iter().all(|it| it.contains("sleeping"))
    });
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
