//! Programs, and the compilation of their kernels. Internal to Heddle: nothing here is a stable
//! interface.
//!
//! A [`Program`] is built once and gives [`Kernel`]s. [`compile()`] turns a kernel, the facts of a
//! launch and a target into machine code. There is no cache here, no setting and no clock. Beyond
//! the arguments, results depend only on the files that a source includes, and on whether this CPU
//! fuses a multiply-add.
//!
//! Constants are folded with the thread's own arithmetic, so it must round to nearest and keep
//! denormals.

mod binary;
mod compile;
pub mod debug;
mod kernel;
mod link;
mod program;

pub use binary::{BinaryError, DRIVER_VERSION};
pub use compile::{CompileError, Compiled, Report, Stage, compile, inspect};
pub use heddle_back::{Code, Places, host_features};
pub use heddle_front as front;
pub use heddle_ir as ir;
pub use heddle_opt as opt;
pub use heddle_spirv as spirv;
pub use heddle_target as target;
pub use kernel::Kernel;
pub use program::{Annotations, BuildError, Program, ProgramKind, SpirvInput, UnitSource};
