//! What the tests and the benchmarks share: the driver's configurations, the parser of file tests,
//! and how to start a child.
//! Internal to Heddle: nothing here is a stable interface.

pub mod child;
mod config;
pub mod file_test;
mod number;

pub use config::Config;
pub use number::Number;
