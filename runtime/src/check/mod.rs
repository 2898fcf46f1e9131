//! The runtime's part in check mode: it substitutes launches, compares commands, and prints findings.

mod commands;
mod launch;
mod order;
mod printer;

use std::ops::Range;

pub(crate) use commands::{Commands, Trace, Watch};
use heddle_report::Event;
pub(crate) use launch::{Substitute, footprints_of};
pub(crate) use order::Placed;

use crate::memory::Root;

/// The bytes of one allocation that a command reads, or writes.
#[derive(Clone)]
pub(crate) struct Footprint {
    pub memory: Root,
    pub writes: bool,
    /// Of addresses, in order and apart.
    pub ranges: Vec<Range<u64>>,
    /// The kernel and its parameter, for a launch.
    pub names: Option<[String; 2]>,
    /// What it did, and for a launch where it first did so.
    pub event: Event,
}
