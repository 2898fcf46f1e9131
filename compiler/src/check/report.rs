//! Prints each finding once, counts its repeats, and appends both to the report file.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use heddle_report::{Finding, Kind};
use rustc_hash::FxHashMap;

use super::access::Target;
use crate::Settings;

/// What this process has printed.
static PRINTED: Mutex<Vec<Finding>> = Mutex::new(Vec::new());

struct Entry {
    finding: Finding,
    /// Whether this launch printed it.
    is_new: bool,
}

pub struct Reporter {
    pub same_values: bool,
    file: Option<PathBuf>,
    entries: Vec<Entry>,
    /// By sites and object. Inlining and vectors give one place of the source several sites.
    known: FxHashMap<(Kind, [usize; 3]), usize>,
    /// By work-item and site, the last read of undefined bits.
    undefined_reads: FxHashMap<(u64, usize), Target>,
}

impl Reporter {
    pub fn new(settings: &Settings) -> Self {
        Self {
            same_values: settings.check_same_values,
            file: settings.check_report.clone(),
            entries: Vec::new(),
            known: FxHashMap::default(),
            undefined_reads: FxHashMap::default(),
        }
    }

    #[cold]
    pub fn read_undefined(&mut self, item: u64, target: Target) {
        self.undefined_reads.insert((item, target.site), target);
    }

    pub fn undefined_read(&self, item: u64, site: usize) -> Option<Target> {
        self.undefined_reads.get(&(item, site)).copied()
    }

    /// Counts a repeat, and tells whether it is one.
    pub fn count(&mut self, kind: Kind, key: [usize; 3]) -> bool {
        let known = self.known.get(&(kind, key));
        known.map(|&index| self.entries[index].finding.count += 1).is_some()
    }

    /// Prints at once, as the fault may keep the kernel from ending.
    pub fn add(&mut self, key: [usize; 3], finding: Finding) {
        let index = self.entries.iter().position(|entry| finding.repeats(&entry.finding));
        self.known.insert((finding.kind, key), index.unwrap_or(self.entries.len()));
        if let Some(index) = index {
            self.entries[index].finding.count += 1;
            return;
        }
        // Kernels run outside the gate, and this takes locks: the list's, and that of stderr.
        let _pass = crate::fork_gate::enter();
        let mut printed = PRINTED.lock().unwrap_or_else(PoisonError::into_inner);
        let is_new = !printed.iter().any(|earlier| finding.repeats(earlier));
        printed.extend(is_new.then(|| finding.clone()));
        drop(printed);
        if is_new {
            print(&finding.to_string());
            self.append(&finding);
        }
        self.entries.push(Entry { finding, is_new });
    }

    pub fn finish(&mut self) {
        for Entry { mut finding, is_new } in std::mem::take(&mut self.entries) {
            if is_new && finding.count > 1 {
                print(&format!("{} in this launch\n", finding.tally()));
            }
            finding.count -= u64::from(is_new);
            if finding.count > 0 {
                self.append(&finding);
            }
        }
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
            print(&format!("heddle: cannot write {}: {error}\n", path.display()));
        }
    }
}

/// A closed stderr is no reason to fail.
fn print(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}
