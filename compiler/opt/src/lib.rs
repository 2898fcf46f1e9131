//! Analyses, scalar passes, barrier regions and the vectorizer. Internal to Heddle: nothing here is
//! a stable interface.
//!
//! [`pipeline::run`] turns a kernel and the facts of a launch into a function that runs many
//! work-items, and lists every step. Its stages are [`bind`], [`scalar`], [`regions`], [`plan`],
//! [`vectorize`] and [`assemble`]. None of them calls the pipeline or [`assemble`].
//!
//! Each pass says what it assumes beyond the following, and has tests in `tests/passes/`.
//!
//! - The kernel has no data race, so work-items may run in any order between barriers and atomics.
//! - An access lands in the object that its pointer was computed from.
//! - Integers wrap, signed ones too. Arithmetic never traps.
//! - A float operation gives the same bits in all code for a kernel. Only
//!   [`reciprocal`](scalar::reciprocal) changes rounding, and it runs when the program is built.

pub mod analysis;
pub mod assemble;
pub mod bind;
pub mod env;
pub mod explain;
pub mod facts;
pub mod interval;
pub mod item;
pub mod limits;
pub mod local;
pub mod pipeline;
pub mod plan;
pub mod private;
pub mod regions;
pub mod scalar;
pub mod vectorize;
