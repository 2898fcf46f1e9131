//! Notes which bytes of each buffer a launch reads and writes, so that commands can be compared.

use std::ops::Range;

use super::State;
use super::access::Target;
use super::allocate::{self, Advise};
use crate::Footprint;
use crate::instrument::Backing;

/// The reads, or the writes, of one object.
pub struct Marks {
    /// One for each byte.
    bits: Box<[u64]>,
    first_site: Option<usize>,
}

impl Marks {
    /// `None` if memory runs out.
    pub fn new(size: u64, advise: Advise) -> Option<Self> {
        Some(Self {
            bits: allocate::zeroed(size.div_ceil(64) as usize + 1, advise)?,
            first_site: None,
        })
    }

    fn add(&mut self, Target { site, offset, .. }: Target, size: usize) {
        self.first_site.get_or_insert(site);
        let (word, bits) = ((offset / 64) as usize, ((1_u128 << size) - 1) << (offset % 64));
        self.bits[word] |= bits as u64;
        self.bits[word + 1] |= (bits >> 64) as u64;
    }

    fn ranges(&self, base: u64) -> Vec<Range<u64>> {
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for (word_start, mut word) in (base..).step_by(64).zip(self.bits.iter().copied()) {
            while word != 0 {
                let first = word.trailing_zeros();
                let after = first + (word >> first).trailing_ones();
                word &= u64::MAX.checked_shl(after).unwrap_or(0);
                let run = word_start + u64::from(first)..word_start + u64::from(after);
                match ranges.last_mut() {
                    Some(last) if last.end == run.start => last.end = run.end,
                    _ => ranges.push(run),
                }
            }
        }
        ranges
    }
}

impl State {
    /// For an access that is within bounds.
    #[inline(always)]
    pub(super) fn mark(&mut self, target: Target, size: usize, writes: bool) {
        if let Some(Some(marks)) = self.objects.marks.get_mut(target.tag.object()) {
            marks[usize::from(writes)].add(target, size);
        }
    }

    pub(super) fn footprints(&self) -> Vec<Footprint> {
        let mut all = Vec::new();
        for (object, marks) in self.objects.marks.iter().enumerate() {
            let (Some(marks), Backing::Argument(argument)) =
                (marks, self.checked.objects[object].backing)
            else {
                continue;
            };
            for (marks, writes) in marks.iter().zip([false, true]) {
                if let Some(site) = marks.first_site {
                    let ranges = marks.ranges(self.objects.memories[object].address);
                    let first = self.event_at(self.action(site), site);
                    all.push(Footprint { argument, writes, ranges, first });
                }
            }
        }
        all
    }
}
