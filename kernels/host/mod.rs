//! The host code that all workloads share, as do the command and the tests: safe wrappers of OpenCL,
//! jobs of several launches, seeded inputs and timing.

pub mod cl;
pub mod job;
mod rng;
pub mod timing;

pub use rng::Rng;

pub type Error = Box<dyn std::error::Error + Send + Sync>;
pub type Result<T> = std::result::Result<T, Error>;
