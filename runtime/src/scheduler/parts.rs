//! The tasks of a running command, cut into one part for each thread.
//!
//! A thread claims chunks of its own part from a counter that it seldom shares, and then of the next
//! parts that still have any. A bit for each part tells which those are, so that the search at the end
//! of a job does not visit them all.

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::tally::{self, Operation};

/// A chunk is this fraction of what its part has left, so that chunks are few, and the last short.
const CHUNK_FRACTION: u64 = 8;
const WORD_BITS: usize = u64::BITS as usize;

#[repr(C)]
struct Part {
    /// Keeps the counter off other cache lines. Aligning the type would slow its allocation.
    _gap: [u64; 8],
    next: AtomicU64,
    end: u64,
}

pub struct Parts {
    chunk_sizes: RangeInclusive<u64>,
    /// A part's bit is set while it may have tasks left.
    open: SmallVec<[AtomicU64; 1]>,
    parts: SmallVec<[Part; 2]>,
}

impl Parts {
    pub fn new(tasks: u64, count: usize, chunk_sizes: RangeInclusive<u64>) -> Self {
        let (each, rest) = (tasks / count as u64, tasks % count as u64);
        let bound = |index: usize| each * index as u64 + rest.min(index as u64);
        let part = |at| Part { _gap: [0; 8], next: AtomicU64::new(bound(at)), end: bound(at + 1) };
        let word = |first: usize| u64::MAX >> WORD_BITS.saturating_sub(count - first);
        Self {
            chunk_sizes,
            open: (0..count).step_by(WORD_BITS).map(word).map(AtomicU64::new).collect(),
            parts: (0..count).map(part).collect(),
        }
    }

    pub fn has_tasks(&self) -> bool {
        self.open.iter().any(|word| word.load(Relaxed) != 0)
    }

    /// Claims one chunk after another, first from the part that lies where `place` lies among `places`.
    pub fn chunks(&self, place: usize, places: usize) -> impl Iterator<Item = Range<u64>> {
        let own = place * self.parts.len() / places;
        let mut current = own;
        std::iter::from_fn(move || {
            loop {
                tally::add(if current == own { Operation::OwnClaim } else { Operation::Steal });
                if let Some(chunk) = self.claim(&self.parts[current]) {
                    return Some(chunk);
                }
                self.close(current);
                current = self.next_open(current)?;
            }
        })
    }

    fn claim(&self, part: &Part) -> Option<Range<u64>> {
        let after = |start: u64| {
            let left = part.end - start;
            let (&least, &most) = (self.chunk_sizes.start(), self.chunk_sizes.end());
            start + (left / CHUNK_FRACTION).clamp(least, most).min(left)
        };
        let step = |start: u64| (start < part.end).then(|| after(start));
        part.next.fetch_update(Relaxed, Relaxed, step).ok().map(|start| start..after(start))
    }

    fn close(&self, index: usize) {
        let (word, bit) = (&self.open[index / WORD_BITS], 1 << (index % WORD_BITS));
        if word.load(Relaxed) & bit != 0 {
            tally::add(Operation::JobWrite);
            word.fetch_and(!bit, Relaxed);
        }
    }

    /// The search starts at `from`, and wraps around.
    fn next_open(&self, from: usize) -> Option<usize> {
        let mut mask = u64::MAX << (from % WORD_BITS);
        for step in 0..=self.open.len() {
            let index = (from / WORD_BITS + step) % self.open.len();
            let bits = self.open[index].load(Relaxed) & mask;
            if bits != 0 {
                return Some(index * WORD_BITS + bits.trailing_zeros() as usize);
            }
            mask = u64::MAX;
        }
        None
    }

    /// Drops the tasks that nobody has claimed.
    pub fn abandon(&self) {
        self.parts.iter().for_each(|part| part.next.store(part.end, Relaxed));
        self.open.iter().for_each(|word| word.store(0, Relaxed));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_task_is_claimed_once_whoever_claims() {
        for (tasks, count) in [(1, 1), (7, 7), (1000, 3), (1000, 64), (1000, 65), (5000, 1500)] {
            let parts = Parts::new(tasks, count, 2..=50);
            let mut threads: Vec<_> = (0..5).map(|place| parts.chunks(place, 5)).collect();
            let mut claimed = Vec::new();
            while !threads.is_empty() {
                threads.retain_mut(|chunks| chunks.next().map(|it| claimed.extend(it)).is_some());
            }
            claimed.sort_unstable();
            assert_eq!(claimed, (0..tasks).collect::<Vec<_>>());
            assert!(!parts.has_tasks());
        }
    }

    #[test]
    fn a_thread_starts_at_its_place_however_many_share_the_job() {
        for count in [2, 8, 128] {
            let parts = Parts::new(1 << 20, count, 1..=1);
            assert_eq!(parts.chunks(64, 128).next().unwrap().start, 1 << 19);
        }
    }
}
