//! Raw memory for buffers and arenas.
//!
//! Small blocks come from the heap, with slack around them so that a slight overrun misses the
//! host's data. Large ones are mapped, on huge pages where that pays, and end at a guard page.
//! Fresh pages cost far more to fault in than to use, so a few freed mappings are kept for reuse.
//!
//! Two things are rationed. Linux gives a process about 65,000 mappings, and a guard page keeps
//! neighbours from merging, so past some thousands a large block comes from the heap too. And a huge
//! page takes all its memory however little of it is used, so only a few blocks get one that they
//! leave largely empty.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use heddle_os::Machine;
use heddle_os::memory::{HUGE_PAGE, Reservation};

use crate::limits::ALIGNMENT;

const LARGE: usize = 128 << 10;
const HEAP_SLACK: usize = 1024;
/// A huge page is worth its zeroing and its memory if this much of it is used.
const HUGE_PAGE_SHARE: usize = HUGE_PAGE / 4;
/// A block may always leave this fraction of its size unused in a huge page.
const FREE_PADDING_FRACTION: usize = 8;
/// How much all blocks that leave more may leave together.
const PADDING_BUDGET: usize = 9 * HUGE_PAGE / 4;
/// Each takes up to three of the system's. Half are kept for blocks that gain from huge pages.
const MAX_MAPPINGS: usize = 4096;
const GUARD: usize = 64 << 10;
const SPARE_BYTES: usize = 64 << 20;
const SPARE_COUNT: usize = 32;

/// Oldest first. Only ever tried, so that no thread and no forked child waits for it.
static SPARE: Mutex<Vec<Mapping>> = Mutex::new(Vec::new());

static MAPPINGS: AtomicUsize = AtomicUsize::new(0);
/// The [`Mapping::padding`] of those in use.
static PADDING: AtomicUsize = AtomicUsize::new(0);

/// Its contents start out unspecified.
pub(crate) struct Allocation {
    address: usize,
    size: usize,
    source: Option<Source>,
}

enum Source {
    Heap(usize, Layout),
    Mapped(Mapping),
}

impl Allocation {
    pub fn new(size: usize) -> Option<Self> {
        Self::aligned(size, ALIGNMENT)
    }

    /// `align` is a power of two up to the size of a page.
    pub fn aligned(size: usize, align: usize) -> Option<Self> {
        let align = align.max(ALIGNMENT);
        let padded = size.checked_next_multiple_of(align).filter(|&bytes| bytes < 1 << 56)?;
        if size >= LARGE
            && let Some(mapping) = Mapping::obtain(padded.next_multiple_of(Machine::page_bytes()))
        {
            let address = mapping.end - padded;
            return Some(Self { address, size, source: Some(Source::Mapped(mapping)) });
        }
        // Aligning by hand lets the allocator hand out fresh pages without clearing them.
        let layout = Layout::array::<u8>(padded + 2 * align + HEAP_SLACK).ok()?;
        // SAFETY: the size is not zero.
        let block = unsafe { alloc_zeroed(layout) }.expose_provenance();
        let address = (block + align).next_multiple_of(align);
        (block != 0).then(|| Self { address, size, source: Some(Source::Heap(block, layout)) })
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.address as *mut u8
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        match self.source.take() {
            // SAFETY: the block was allocated with this layout.
            Some(Source::Heap(block, layout)) => unsafe { dealloc(block as *mut u8, layout) },
            Some(Source::Mapped(mapping)) => mapping.retire(),
            None => {}
        }
    }
}

/// Address space of which the `size` bytes before `end` can be used, and nothing after them.
struct Mapping {
    _reservation: Reservation,
    end: usize,
    size: usize,
    /// What it takes of the [`PADDING_BUDGET`].
    padding: usize,
}

impl Mapping {
    fn obtain(size: usize) -> Option<Self> {
        let spare = SPARE.try_lock().ok().and_then(|mut spare| {
            let index = spare.iter().rposition(|mapping| mapping.size == size)?;
            Some(spare.remove(index))
        });
        let mapping = spare.or_else(|| Self::new(size)).or_else(|| {
            SPARE.try_lock().ok()?.clear();
            Self::new(size)
        })?;
        PADDING.fetch_add(mapping.padding, Ordering::Relaxed);
        Some(mapping)
    }

    fn retire(self) {
        PADDING.fetch_sub(self.padding, Ordering::Relaxed);
        if self.size <= SPARE_BYTES / 2
            && let Ok(mut spare) = SPARE.try_lock()
        {
            spare.push(self);
            let bytes = |spare: &[Self]| spare.iter().map(|mapping| mapping.size).sum::<usize>();
            while spare.len() > SPARE_COUNT || bytes(&spare) > SPARE_BYTES {
                spare.remove(0);
            }
        }
    }

    fn new(size: usize) -> Option<Self> {
        let page = Machine::page_bytes();
        let huge = size >= 2 * HUGE_PAGE_SHARE;
        if MAPPINGS.load(Ordering::Relaxed) >= if huge { MAX_MAPPINGS } else { MAX_MAPPINGS / 2 } {
            return None;
        }
        let reserved = size + GUARD + page + if huge { 3 * HUGE_PAGE } else { 0 };
        let reservation = Reservation::new(reserved)?;
        let base = reservation.addresses().start;
        let mut end = base + reserved - GUARD;
        if huge {
            let stagger = stagger(page);
            end = (end - stagger) / HUGE_PAGE * HUGE_PAGE + stagger;
        }
        // Stencils that read one element before their buffer are common, and harmless elsewhere.
        let mut start = end - size - page;
        let (unused, mut padding) = (start % HUGE_PAGE, 0);
        if huge && HUGE_PAGE - unused >= HUGE_PAGE_SHARE {
            if unused <= size / FREE_PADDING_FRACTION {
                start -= unused;
            } else if PADDING.load(Ordering::Relaxed) + unused <= PADDING_BUDGET {
                start -= unused;
                padding = unused;
            }
        }
        reservation.commit(start - base..end - base, huge)?;
        MAPPINGS.fetch_add(1, Ordering::Relaxed);
        Some(Self { _reservation: reservation, end, size, padding })
    }
}

/// How far past a huge page the next mapping ends. Buffers of one size that all began at the same
/// place in their huge pages would compete for the same sets of the cache.
fn stagger(page: usize) -> usize {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let step = COUNT.fetch_add(1, Ordering::Relaxed) % 16;
    (1 + step * 5 % 16) * page % HUGE_PAGE
}

impl Drop for Mapping {
    fn drop(&mut self) {
        MAPPINGS.fetch_sub(1, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_is_aligned_and_usable_to_both_ends() {
        for size in [1, 4097, LARGE - 1, LARGE + 1, 1 << 20, HUGE_PAGE, 3 * HUGE_PAGE + 4] {
            for _ in 0..2 {
                let block = Allocation::new(size).unwrap();
                assert_eq!(block.address % ALIGNMENT, 0);
                // SAFETY: within the block.
                unsafe { block.as_ptr().write_bytes(1, size) };
            }
        }
    }

    #[test]
    fn an_impossible_size_is_refused() {
        assert!(Allocation::new(usize::MAX - 3).is_none());
        assert!(Allocation::new(1 << 55).is_none());
    }
}
