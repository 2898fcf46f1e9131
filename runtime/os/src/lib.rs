//! Every call of the operating system that Rust's standard library does not make portable, and all
//! assembly that the runtime needs. Internal to Heddle: nothing here is a stable interface.
//!
//! The modules here hold what all systems share. `linux/` and `windows/` have the rest, under the same
//! names. No other crate of the driver or of the command asks which system it runs on.
#![allow(unsafe_code)]

#[cfg(not(any(
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")),
    all(windows, target_arch = "x86_64"),
)))]
compile_error!("Heddle runs on Linux with x86-64 or aarch64, and on Windows with x86-64");

#[cfg_attr(unix, path = "linux/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

pub mod c_library;
mod code;
pub mod debugger;
pub mod files;
mod float_state;
pub mod fork_gate;
mod host;
mod machine;
pub mod memory;
pub mod stack;
pub mod threads;
pub mod traps;

pub use code::CodePages;
pub use float_state::KernelFloatState;
pub use host::call_host;
pub use machine::Machine;
pub use system::host::{HAS_WINDOWS_CONVENTION, has_other_library};
pub use system::machine::{clock_nanos, clock_resolution_nanos};
pub use system::{affinity, child, loader};
