//! Tests of the entry points, called through the dispatch table as the loader calls them.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

#[macro_use]
mod client;

mod checked_commands;
mod command_buffers;
mod disk_cache;
mod events;
mod faults;
mod fibers;
mod guest;
mod images;
mod kernels;
mod memory;
mod objects;
mod programs;
mod reasons;
mod spirv;
mod stress;
mod sub_devices;
#[cfg_attr(unix, path = "linux/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod unified_memory;
