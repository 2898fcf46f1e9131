//! A launch in check mode: what runs in place of the user's kernel, and where its findings go.
#![allow(unsafe_code)]

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use heddle_check::{CheckedLaunch, Host, Pointee, Sink, Tracking};
use heddle_ir::abi::NdRange;
use heddle_os::fork_gate;
use heddle_report::Finding;

use crate::{Argument, Backend, Buffer, Error, Kernel, Settings};

/// What this process has printed.
static PRINTED: Mutex<Vec<Finding>> = Mutex::new(Vec::new());

/// The launch of the instrumented kernel.
pub struct Substitute {
    pub kernel: Kernel,
    /// Some point into `checks`.
    pub arguments: Vec<Argument>,
    pub settings: Settings,
    pub checks: Box<CheckedLaunch>,
}

impl Substitute {
    pub fn new(
        kernel: &Kernel,
        range: NdRange,
        arguments: &[Argument],
        settings: &Settings,
    ) -> Result<Self, Error> {
        let (checked, kernel) = kernel.checked()?;
        let backend = match checked.needs_interpreter() {
            true => Some(Backend::Interpreter),
            false => settings.backend.filter(|&backend| backend != Backend::Interpreter),
        };
        let host = Host {
            same_values: settings.check_same_values,
            sink: Box::new(Printer { file: settings.check_report.clone() }),
            advise: heddle_os::memory::prefer_huge_pages,
        };
        let pointees = arguments.iter().map(pointee).collect();
        let mut checks = Box::new(CheckedLaunch::new(checked, range, pointees, host));

        let mut arguments = arguments.to_vec();
        for memory in checks.own_memory() {
            let (address, size) = (memory.start as *mut u8, (memory.end - memory.start) as usize);
            // SAFETY: the launch that takes these arguments keeps `checks` alive.
            arguments.push(Argument::Buffer(unsafe { Buffer::wrap(address, size, None, None) }));
        }
        arguments.push(Argument::Local(1));
        let settings = Settings { backend, lanes: Some(1), tune: false, ..settings.clone() };
        Ok(Self { kernel, arguments, settings, checks })
    }
}

fn pointee(argument: &Argument) -> Pointee {
    let address = argument.bits();
    match argument {
        Argument::Buffer(buffer) => {
            Pointee::Buffer { address, size: buffer.size() as u64, tracking: buffer.tracking() }
        }
        Argument::Null => Pointee::Buffer { address, size: 0, tracking: Tracking::default() },
        Argument::Shared(pointer) => Pointee::Shared {
            address,
            allocation: pointer.allocation.as_ref().map(Buffer::addresses),
        },
        Argument::Local(size) => Pointee::Local { size: *size },
        Argument::Image(image) => {
            // Images are not checked, so what a kernel writes to one cannot be followed.
            image.memory().assume_defined();
            Pointee::None
        }
        Argument::Bytes(_) | Argument::Sampler(_) => Pointee::None,
    }
}

/// Prints each finding once in a process, and appends it and its repeats to the report file.
struct Printer {
    file: Option<PathBuf>,
}

impl Sink for Printer {
    fn found(&self, finding: &Finding) -> bool {
        // Kernels run outside the gate, and this takes locks: the list's, and that of stderr.
        let _pass = fork_gate::enter();
        let mut printed = PRINTED.lock().unwrap_or_else(PoisonError::into_inner);
        if printed.iter().any(|earlier| finding.repeats(earlier)) {
            return false;
        }
        printed.push(finding.clone());
        drop(printed);
        print(&finding.to_string());
        self.append(finding);
        true
    }

    fn counted(&self, mut finding: Finding, was_new: bool) {
        if was_new && finding.count > 1 {
            print(&format!("{} in this launch\n", finding.tally()));
        }
        // The file has the first of a new one already.
        finding.count -= u64::from(was_new);
        if finding.count > 0 {
            self.append(&finding);
        }
    }
}

impl Printer {
    /// One write for each line, so that processes can share the file.
    fn append(&self, finding: &Finding) {
        let Some(path) = &self.file else { return };
        let append = || {
            let line = serde_json::to_string(finding)? + "\n";
            std::fs::File::options()
                .append(true)
                .create(true)
                .open(path)?
                .write_all(line.as_bytes())
        };
        if let Err(error) = append() {
            print(&format!("heddle: cannot write {}: {error}\n", path.display()));
        }
    }
}

/// A closed stderr is no reason to fail.
fn print(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}
