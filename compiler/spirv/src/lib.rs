//! The SPIR-V reader. Internal to Heddle: nothing here is a stable interface.
//!
//! A [`Binary`] is a module cut into instructions. [`translate`] reads its declarations, makes
//! scalar IR of the functions that its roots reach, and adds the overloads that those need from
//! the built-in library of OpenCL C. Nothing in the input is trusted: every operand is checked
//! where it is used, and the result has passed the IR's verifier.

mod binary;
mod body;
mod constants;
mod declarations;
mod kernels;
mod library;
mod limits;
mod notes;
mod salvage;
mod support;
mod types;
mod unit;
mod variables;

use std::collections::BTreeMap;

pub use binary::{Binary, is_spirv};
use heddle_front::Linkage;
pub use support::{CAPABILITIES, EXTENSIONS, INSTRUCTION_SETS, VERSIONS};

/// Why a module is invalid, or beyond what the device has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// The bits that the host gave to specialization constants, by `SpecId`.
pub type Specialization = BTreeMap<u32, u64>;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// What reports call the module where it has no line information.
    pub name: &'a str,
    pub options: &'a heddle_front::Options,
    pub linkage: Linkage,
    pub specialization: &'a Specialization,
}

pub struct Translated {
    pub module: heddle_ir::Module,
    /// The exports that other units may define too.
    pub link_once: Vec<String>,
    pub warnings: Vec<String>,
}

pub fn translate(binary: &Binary, request: Request) -> Result<Translated, Error> {
    // The caller's stack may be tiny. Recursion is bounded by the nesting of types.
    stacker::maybe_grow(1 << 20, 2 << 20, || unit::translate(binary, request))
}

/// The error lacks only the name of the instruction.
type Checked<T = ()> = Result<T, String>;

type Id = u32;

/// Fails with a message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if $condition {} else { return Err(format!($($message)*)); }
    };
}
use require;

fn unsupported<T>() -> Checked<T> {
    Err("this instruction is not supported here".into())
}
