//! Linux, on x86-64 and aarch64.

pub mod affinity;
pub mod c_library;
mod cgroup;
pub mod child;
pub mod code;
pub mod files;
pub mod host;
pub mod loader;
pub mod machine;
pub mod memory;
pub mod stack;
pub mod threads;
pub mod traps;
