//! Finished machine code, and the pages that hold it.

use std::io::Write;
use std::ops::Range;

use crate::pages::Mapping;

/// Compiled functions. They can be called from any thread for as long as this lives.
pub struct Code {
    pub(crate) _pages: Mapping,
    pub(crate) entry: usize,
    pub(crate) range: Range<usize>,
    pub(crate) stack_bytes: usize,
    pub(crate) spilled_bytes: usize,
    pub(crate) disassembly: Option<String>,
}

impl Code {
    /// A C function with the entry's parameters that returns nothing.
    pub fn entry(&self) -> *const u8 {
        self.entry as *const u8
    }

    /// The addresses of all its instructions.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// The stack that the deepest chain of calls takes, apart from host functions.
    pub fn stack_bytes(&self) -> usize {
        self.stack_bytes
    }

    /// The stack that holds values for want of registers, over all functions.
    pub fn spilled_bytes(&self) -> usize {
        self.spilled_bytes
    }

    /// The instructions as text, if the options asked for it.
    pub fn disassembly(&self) -> Option<&str> {
        self.disassembly.as_deref()
    }

    /// Tells `perf` what to call this code.
    pub(crate) fn announce(&self, name: &str) {
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let line = format!("{:x} {:x} {name}\n", self.range.start, self.range.len());
        let file = std::fs::OpenOptions::new().create(true).append(true).open(&path);
        if let Err(error) = file.and_then(|mut file| file.write_all(line.as_bytes())) {
            log::warn!("cannot write {path}: {error}");
        }
    }
}

impl std::fmt::Debug for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Code({:#x?})", self.range)
    }
}
