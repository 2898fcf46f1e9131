//! Boxes of bytes in a buffer, an image or the host's memory.

use std::ops::Range;
use std::sync::Arc;

use heddle_check::Definedness;
use heddle_report::Event;

use crate::check::Footprint;
use crate::{Buffer, Error, ErrorKind};

#[derive(Clone)]
pub struct Region {
    pub(crate) owner: Option<Buffer>,
    pub(super) place: Place,
    /// Bytes, rows and slices.
    pub(super) extent: [usize; 3],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub address: usize,
    /// Of rows and of slices.
    pub pitches: [usize; 2],
}

impl Place {
    /// Where a row starts, counting through slices of `height` rows.
    pub fn row(&self, index: usize, height: usize) -> usize {
        self.address + index % height * self.pitches[0] + index / height * self.pitches[1]
    }

    fn checked(&self, [x, y, z]: [usize; 3]) -> Option<usize> {
        let offsets = [x, y.checked_mul(self.pitches[0])?, z.checked_mul(self.pitches[1])?];
        offsets.into_iter().try_fold(self.address, usize::checked_add)
    }
}

impl Region {
    /// Fails unless every address in it fits a `usize`.
    ///
    /// # Safety
    /// As for [`Self::host`].
    pub(super) unsafe fn new(
        base: usize,
        origin: [usize; 3],
        extent: [usize; 3],
        pitches: [usize; 2],
    ) -> Result<Self, Error> {
        let checked = || {
            let address = Place { address: base, pitches }.checked(origin)?;
            let place = Place { address, pitches };
            place.checked([extent[0], extent[1].checked_sub(1)?, extent[2].checked_sub(1)?])?;
            Some(Self { owner: None, place, extent })
        };
        checked().ok_or_else(|| {
            let reason = format!("the region {extent:?} at {origin:?} is empty or passes 2^64");
            ErrorKind::Region.because(reason)
        })
    }

    /// # Safety
    /// The memory stays valid for whatever a command does with the region, until that has ended.
    pub unsafe fn host(address: *mut u8, size: usize) -> Self {
        let place = Place { address: address.expose_provenance(), pitches: [size; 2] };
        Self { owner: None, place, extent: [size, 1, 1] }
    }

    /// As [`Buffer::rectangle`], in the host's memory.
    ///
    /// # Safety
    /// As for [`Self::host`].
    pub unsafe fn host_rectangle(
        base: *mut u8,
        origin: [usize; 3],
        extent: [usize; 3],
        pitches: [usize; 2],
    ) -> Result<Self, Error> {
        // SAFETY: the caller's promise.
        unsafe { Self::new(base.expose_provenance(), origin, extent, pitches) }
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.place.address as *mut u8
    }

    /// Bytes, rows and slices.
    pub fn extent(&self) -> [usize; 3] {
        self.extent
    }

    /// The pitches that this extent has without gaps.
    pub fn dense_pitches(&self) -> [usize; 2] {
        [self.extent[0], self.extent[0] * self.extent[1]]
    }

    pub(crate) fn definedness(&self) -> Option<Arc<Definedness>> {
        self.owner.as_ref()?.definedness().cloned()
    }

    /// For writes that check mode cannot follow.
    pub(crate) fn assume_defined(&self) {
        if let Some(definedness) = self.definedness() {
            self.rows().for_each(|row| definedness.write(row.start, row.len(), None));
        }
    }

    /// For check mode. `None` in the host's memory. `command` reads well after "write by".
    pub(crate) fn footprint(&self, writes: bool, command: &str) -> Option<Footprint> {
        let memory = self.owner.as_ref().filter(|_| self.extent[0] > 0)?.root();
        let ranges = self.rows().map(|row| row.start as u64..row.end as u64).collect();
        let event = Event::new(format!("{} by {command}", if writes { "write" } else { "read" }));
        Some(Footprint { memory, writes, ranges, names: None, event })
    }

    /// The address after the last byte.
    pub(super) fn end(&self) -> usize {
        let [bytes, height, depth] = self.extent;
        self.place.row(height * depth - 1, height).saturating_add(bytes)
    }

    fn rows(&self) -> impl Iterator<Item = Range<usize>> {
        let [bytes, height, depth] = self.extent;
        let starts = (0..height * depth).map(move |index| self.place.row(index, height));
        starts.map(move |start| start..start.saturating_add(bytes))
    }

    /// Whether some byte lies in both. Rows must ascend, as they do with valid pitches.
    pub fn overlaps(&self, other: &Self) -> bool {
        if self.end() <= other.place.address || other.end() <= self.place.address {
            return false;
        }
        let mut theirs = other.rows().peekable();
        self.rows().any(|row| {
            while theirs.next_if(|their| their.end <= row.start).is_some() {}
            theirs.peek().is_some_and(|their| their.start < row.end)
        })
    }
}
