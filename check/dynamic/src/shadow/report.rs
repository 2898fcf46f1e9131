//! Passes on each finding of a launch once, and counts its repeats.

use heddle_report::{Finding, Kind};
use rustc_hash::FxHashMap;

use super::access::Target;
use crate::Sink;

struct Entry {
    finding: Finding,
    /// Whether no earlier launch has had it.
    is_new: bool,
}

pub struct Reporter {
    pub same_values: bool,
    sink: Box<dyn Sink>,
    entries: Vec<Entry>,
    /// By sites and object. Inlining and vectors give one place of the source several sites.
    known: FxHashMap<(Kind, [usize; 3]), usize>,
    /// By work-item and site, the last read of undefined bits.
    undefined_reads: FxHashMap<(u64, usize), Target>,
}

impl Reporter {
    pub fn new(same_values: bool, sink: Box<dyn Sink>) -> Self {
        Self {
            same_values,
            sink,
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

    /// Passes it on at once, as the fault may keep the kernel from ending.
    pub fn add(&mut self, key: [usize; 3], finding: Finding) {
        let index = self.entries.iter().position(|entry| finding.repeats(&entry.finding));
        self.known.insert((finding.kind, key), index.unwrap_or(self.entries.len()));
        if let Some(index) = index {
            self.entries[index].finding.count += 1;
            return;
        }
        let is_new = self.sink.found(&finding);
        self.entries.push(Entry { finding, is_new });
    }

    pub fn finish(&mut self) {
        for Entry { finding, is_new } in std::mem::take(&mut self.entries) {
            self.sink.counted(finding, is_new);
        }
    }
}
