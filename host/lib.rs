//! The host side of the `heddle` command, the tests and the benchmarks. Internal to Heddle:
//! nothing here is a stable interface.

pub mod cl;
mod config;
pub mod file_test;
pub mod job;
mod number;
mod rng;
pub mod timing;
pub mod workloads;

pub use config::Config;
pub use number::Number;
pub use rng::Rng;

pub type Error = Box<dyn std::error::Error + Send + Sync>;
pub type Result<T> = std::result::Result<T, Error>;
