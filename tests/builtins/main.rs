//! The built-in functions, run through the driver and checked against references on the host.
//!
//! `HEDDLE_TEST_SAMPLES` multiplies the number of seeded samples.

mod atomics;
mod conversions;
mod exact_math;
mod geometric;
mod gnu;
mod groups;
mod harness;
mod images;
mod integers;
mod math;
mod memory;
mod overloads;
mod precise;
mod relational;
mod sub_groups;
mod types;
