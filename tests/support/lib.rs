//! What the tests and the benchmarks share: the driver's configurations, and the parser of file tests.
//! Internal to Heddle: nothing here is a stable interface.

mod config;
pub mod file_test;
mod number;

pub use config::Config;
pub use number::Number;
