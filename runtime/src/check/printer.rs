//! Where findings go: to stderr, once in a process, and with their repeats to the report file.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use heddle_check::Sink;
use heddle_os::{debugger, fork_gate};
use heddle_report::{Finding, Suppressions};

use crate::scheduler::unpoisoned;
use crate::{Settings, complain};

/// Of the findings that share a cause, those after so many get only their first line.
const SHOWN_IN_FULL: usize = 3;

/// What this process has printed.
static PRINTED: Mutex<Vec<Finding>> = Mutex::new(Vec::new());

pub(super) struct Printer {
    file: Option<PathBuf>,
    suppressions: Arc<Suppressions>,
    stops: bool,
    /// For a kernel that the user has left out, but whose annotations only check mode can run.
    is_silent: bool,
}

impl Printer {
    pub fn new(settings: &Settings, is_silent: bool) -> Self {
        let (file, suppressions) =
            (settings.check_report.clone(), settings.check_suppressions.clone());
        Self { file, suppressions, stops: settings.check_stops, is_silent }
    }

    /// For one that happened once.
    pub fn report(&self, finding: Finding) {
        let was_new = self.found(&finding);
        self.counted(finding, was_new);
    }

    fn hides(&self, finding: &Finding) -> bool {
        self.is_silent || self.suppressions.hides(finding)
    }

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
            complain(format_args!("cannot write {}: {error}", path.display()));
        }
    }
}

impl Sink for Printer {
    fn found(&self, finding: &Finding) -> bool {
        // Kernels run outside the gate, and this takes locks: the list's, and that of stderr.
        let _pass = fork_gate::enter();
        let mut printed = unpoisoned(PRINTED.lock());
        if self.hides(finding) || printed.iter().any(|earlier| finding.repeats(earlier)) {
            return false;
        }
        let alike = printed.iter().filter(|earlier| finding.shares_cause(earlier)).count();
        printed.push(finding.clone());
        drop(printed);
        print(&if alike < SHOWN_IN_FULL {
            finding.to_string()
        } else {
            finding.headline().to_string()
        });
        self.append(finding);
        if self.stops {
            debugger::stop();
        }
        true
    }

    fn counted(&self, mut finding: Finding, was_new: bool) {
        if self.hides(&finding) {
            return;
        }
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

/// A closed stderr is no reason to fail.
fn print(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}
