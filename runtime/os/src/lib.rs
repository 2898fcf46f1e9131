//! Every call of the operating system that Rust's standard library does not make portable, and all
//! assembly that the runtime needs. Internal to Heddle: nothing here is a stable interface.
//!
//! It knows nothing of OpenCL. No other crate of the driver uses `libc`.
#![allow(unsafe_code)]

pub mod affinity;
pub mod c_library;
pub mod cgroup;
pub mod child;
mod code;
pub mod debugger;
mod float_state;
pub mod fork_gate;
mod host;
mod machine;
pub mod memory;
pub mod private_files;
pub mod stack;
pub mod threads;
pub mod traps;

pub use code::CodePages;
pub use float_state::KernelFloatState;
pub use host::{call_host, has_other_library};
pub use machine::{Machine, clock_nanos};
