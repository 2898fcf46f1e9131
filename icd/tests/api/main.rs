//! Tests of the entry points, called through the dispatch table as the loader calls them.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

#[macro_use]
mod client;

mod background;
mod checked_commands;
mod command_buffers;
mod disk_cache;
mod events;
mod faults;
mod fibers;
mod forks;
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
mod unified_memory;
