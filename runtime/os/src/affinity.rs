//! Which cores the driver's threads run on.
//!
//! They get those that the device's compute units were counted from, whatever the thread that starts
//! them has been bound to since.
//!
//! Linux likes to wake a worker on the core of the thread that wakes it, on the guess that the waker
//! is about to sleep. Here the waker goes on computing, and the two can share one core for many
//! launches. So the worker is barred from that core until it runs. It is never pinned.

use std::sync::OnceLock;

use libc::{cpu_set_t, pid_t};

const SET_BYTES: usize = size_of::<cpu_set_t>();

static DEVICE_CORES: OnceLock<cpu_set_t> = OnceLock::new();

/// Makes the calling thread's cores those of the device.
pub fn remember_cores() {
    // SAFETY: the pointer is to a live set, and all-zero is a valid one.
    unsafe {
        let mut cores = std::mem::zeroed();
        if libc::sched_getaffinity(0, SET_BYTES, &mut cores) == 0 {
            DEVICE_CORES.get_or_init(|| cores);
        }
    }
}

/// The system leaves out any that the process's cgroup has lost since.
pub fn use_the_devices_cores() {
    if let Some(cores) = DEVICE_CORES.get() {
        // SAFETY: the pointer is to a live set.
        unsafe { libc::sched_setaffinity(0, SET_BYTES, cores) };
    }
}

/// Every call may fail, as on a machine with more cores than a set holds, and then does nothing.
pub struct Affinity {
    thread: pid_t,
    /// The thread's own cores, while it is barred from one of them.
    usual: Option<cpu_set_t>,
}

impl Affinity {
    pub fn of_this_thread() -> Self {
        // SAFETY: takes nothing and returns a number.
        Self { thread: unsafe { libc::syscall(libc::SYS_gettid) } as pid_t, usual: None }
    }

    /// Bars the thread from the caller's core, unless it has no other.
    pub fn avoid_this_core(&mut self) {
        // SAFETY: every pointer is to a live set, all-zero is a valid one, and `core` lies in it.
        unsafe {
            let core = libc::sched_getcpu() as usize;
            let mut usual = std::mem::zeroed();
            if core >= 8 * SET_BYTES
                || libc::sched_getaffinity(self.thread, SET_BYTES, &mut usual) != 0
            {
                return;
            }
            let mut others = usual;
            libc::CPU_CLR(core, &mut others);
            if libc::sched_setaffinity(self.thread, SET_BYTES, &others) == 0 {
                self.usual.get_or_insert(usual);
            }
        }
    }

    pub fn restore(&mut self) {
        if let Some(usual) = self.usual.take() {
            // SAFETY: the pointer is to a live set.
            unsafe { libc::sched_setaffinity(self.thread, SET_BYTES, &usual) };
        }
    }
}
