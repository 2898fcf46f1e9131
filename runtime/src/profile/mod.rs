//! The records from which `heddle run` makes a profile, a timeline or a capture.
//!
//! Each is a line of JSON that is appended as it happens, so all processes of a program can share
//! the file and a crash loses nothing.

pub mod capture;
mod shape;

use std::fs::OpenOptions;
use std::io::Write;
use std::time::Duration;

use serde::{Deserialize, Serialize};
pub use shape::{Shape, Value};

use crate::{Kernel, Settings};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub process: u32,
    /// In nanoseconds, on a clock that all processes share.
    pub end: u64,
    pub nanos: u64,
    pub event: Event,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    /// The front end read a unit.
    Build,
    /// A program has become an executable, from units with these options.
    Executable {
        program: String,
        options: String,
    },
    /// A kernel was made into machine code.
    Compile {
        kernel: KernelName,
        purpose: Purpose,
    },
    Launch {
        kernel: KernelName,
        shape: Shape,
        code: Code,
    },
    Transfer {
        kind: TransferKind,
        bytes: u64,
    },
}

/// Tells apart the kernels that have one name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct KernelName {
    pub name: String,
    /// A digest of all that the program was built from.
    pub program: String,
}

impl KernelName {
    pub(crate) fn of(kernel: &Kernel) -> Self {
        Self { name: kernel.info().name.clone(), program: program_name(kernel) }
    }
}

pub(crate) fn program_name(kernel: &Kernel) -> String {
    format!("{:016x}", kernel.program_digest().unwrap_or_default() as u64)
}

/// Why code was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Purpose {
    /// A launch had none, and was too short to wait for the optimizer.
    Quick,
    /// A launch had none.
    Needed,
    /// To replace code that was made in a hurry.
    Better,
    /// For sizes and integers that recur.
    Specialized,
    /// To measure another plan.
    Trial,
}

/// What a launch ran.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Code {
    /// The width of the widest region.
    pub lanes: u8,
    /// That of the region which should take longest, and why. Both are for people.
    pub plan: String,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TransferKind {
    /// From the host's memory.
    Write,
    /// To the host's memory.
    Read,
    Copy,
    Fill,
}

pub(crate) fn is_on() -> bool {
    Settings::from_environment().profile.is_some()
}

/// Appends what has just ended, if the process is being profiled. The file is opened each time,
/// since the host may close descriptors that it does not know.
pub(crate) fn add(took: Duration, event: impl FnOnce() -> Event) {
    let Some(path) = &Settings::from_environment().profile else { return };
    let (process, end, nanos) =
        (std::process::id(), heddle_os::clock_nanos(), took.as_nanos() as u64);
    if let Ok(line) = serde_json::to_string(&Record { process, end, nanos, event: event() })
        && let Ok(mut file) = OpenOptions::new().append(true).open(path)
    {
        let _ = file.write_all((line + "\n").as_bytes());
    }
}

/// Tells the `heddle run` that started this process, if one did, that the driver is in use.
pub fn note_loaded() {
    if let Some(path) = &Settings::from_environment().loaded
        && let Ok(mut file) = OpenOptions::new().write(true).open(path)
    {
        let _ = file.write_all(b"loaded\n");
    }
}
