//! The records that `heddle run --profile` sums up.
//!
//! Each is a line that is appended as it happens, so all processes of a program can share the file
//! and a crash loses nothing.

use std::fs::OpenOptions;
use std::io::Write;

use crate::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record<'a> {
    /// The front end read a unit.
    Program { nanos: u64 },
    /// A kernel was made into machine code.
    Compile { kernel: &'a str, nanos: u64 },
    /// `lanes` is the width of the widest region.
    Launch { kernel: &'a str, nanos: u64, lanes: u8 },
}

impl<'a> Record<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let (kind, rest) = line.split_once(' ')?;
        let (nanos, rest) = rest.split_once(' ').unwrap_or((rest, ""));
        let nanos = nanos.parse().ok()?;
        match kind {
            "program" => Some(Self::Program { nanos }),
            "compile" => Some(Self::Compile { kernel: rest, nanos }),
            "launch" => {
                let (lanes, kernel) = rest.split_once(' ')?;
                Some(Self::Launch { kernel, nanos, lanes: lanes.parse().ok()? })
            }
            _ => None,
        }
    }

    fn line(self) -> String {
        match self {
            Self::Program { nanos } => format!("program {nanos}\n"),
            Self::Compile { kernel, nanos } => format!("compile {nanos} {kernel}\n"),
            Self::Launch { kernel, nanos, lanes } => format!("launch {nanos} {lanes} {kernel}\n"),
        }
    }
}

/// Appends the record if the process is being profiled. The file is opened each time, since the
/// host may close descriptors that it does not know.
pub(crate) fn add<'a>(record: impl FnOnce() -> Record<'a>) {
    if let Some(path) = &Settings::from_environment().profile
        && let Ok(mut file) = OpenOptions::new().append(true).open(path)
    {
        let _ = file.write_all(record().line().as_bytes());
    }
}

/// Tells the `heddle run` that started this process, if one did, that the driver is in use.
pub fn note_loaded() {
    if let Some(path) = &Settings::from_environment().loaded
        && let Ok(mut file) = OpenOptions::new().write(true).open(path)
    {
        let _ = file.write_all(b"loaded\n");
    }
}
