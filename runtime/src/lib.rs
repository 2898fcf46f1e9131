//! Contexts, queues, events, memory and the scheduler. Internal to Heddle: nothing here is a stable
//! interface.
//!
//! A [`Command`] says what to do, a [`Queue`] orders it after others, and its [`Event`] tells how
//! it went. Only the functions that take a raw address are `unsafe`. A kernel is not confined,
//! though: one that strays out of its buffers can change any memory of the process.

mod command;
mod context;
mod device;
mod error;
mod event;
mod host;
mod launch;
mod memory;
mod queue;
mod scheduler;
mod stack;
mod traps;

pub use heddle_compiler as compiler;

pub use command::Command;
pub use context::Context;
pub use device::{Machine, clock_nanos, limits};
pub use error::Error;
pub use event::{Event, Failure, Status, Times};
pub use host::{call_host, has_other_library};
pub use launch::{Argument, Grid};
pub use memory::{Buffer, ChannelOrder, ChannelType, Format, Image, ImageShape, Region};
pub use queue::{Queue, QueueOptions};
pub use stack::on_own_stack;
