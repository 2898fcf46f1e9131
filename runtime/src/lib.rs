//! Contexts, queues, events, memory, and all that happens at a launch. Internal to Heddle: nothing
//! here is a stable interface.
//!
//! A [`Command`] says what to do, a [`Queue`] orders it after others, and its [`Event`] tells how
//! it went. Only the functions that take a raw address are `unsafe`. A kernel is not confined,
//! though: one that strays out of its buffers can change any memory of the process.

mod cache;
mod check;
mod command;
mod context;
pub mod device;
mod error;
mod event;
mod launch;
mod memory;
pub mod profile;
mod program;
mod queue;
mod scheduler;
mod settings;

pub use command::Command;
pub use context::Context;
pub use device::limits;
pub use error::{Error, ErrorKind};
pub use event::{Event, Failure, Status, Times};
pub use heddle_compiler as compiler;
pub use heddle_os as os;
pub use launch::{Argument, Grid, Launch, SharedPointer};
pub use memory::{Buffer, ChannelOrder, ChannelType, Format, Image, ImageShape, Region};
pub use program::{Kernel, Program};
pub use queue::{Queue, QueueOptions};
pub use scheduler::tally;
pub use settings::{Backend, FirstCode, PerfNames, Settings, complain};
