//! The compiler pipeline, from source to something that a thread can run. Internal to Heddle:
//! nothing here is a stable interface.
//!
//! A [`Program`] is built once and gives [`Kernel`]s. A kernel with its arguments and range becomes
//! a [`Launch`], whose tasks any number of threads may run.

mod binary;
pub mod check;
mod float_state;
pub mod fork_gate;
mod globals;
mod jit;
mod kernel;
mod launch;
mod link;
mod local_size;
pub mod printf;
pub mod profile;
mod program;
mod settings;

pub use heddle_front as front;
pub use heddle_ir as ir;
pub use heddle_opt as opt;
pub use heddle_report as report;
pub use heddle_spirv as spirv;

pub use binary::{BinaryError, DRIVER_VERSION};
pub use float_state::KernelFloatState;
pub use jit::{Report, Stage};
pub use kernel::Kernel;
pub use launch::{Argument, Launch, LaunchError};
pub use local_size::MAX_GROUP_SIZE;
pub use program::{BuildError, Program, ProgramKind, SpirvInput};
pub use settings::{Backend, Settings};
