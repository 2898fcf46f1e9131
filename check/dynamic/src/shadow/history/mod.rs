//! Finds races, from records of earlier accesses.

mod clock;
mod compact;
mod ordering;
mod scoped;
#[cfg(test)]
mod tests;

pub use self::clock::{Clock, Fences};
use self::compact::Compact;
pub use self::ordering::Ordering;
use self::scoped::Scoped;
use super::allocate::Advise;
use crate::instrument::Site;
use crate::layout::record::{self, SITE_SHIFT, TIME_SHIFT};

/// Each conflicts with more than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    AtomicRead = 0,
    Read = record::READ as isize,
    Atomic = 2,
    Write = record::WRITE as isize,
}

impl Kind {
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicRead | Self::Atomic)
    }

    /// Whatever their scopes.
    fn conflicts_with(self, other: Self) -> bool {
        self.max(other) == Self::Write || self as u8 + other as u8 == Self::Write as u8
    }
}

/// As [`record`] lays it out. Zero is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Record(u64);

impl Record {
    pub fn kind(self) -> Kind {
        match self.0 & record::KIND {
            0 => Kind::AtomicRead,
            1 => Kind::Read,
            2 => Kind::Atomic,
            _ => Kind::Write,
        }
    }

    pub fn site(self) -> usize {
        (self.0 % (1 << TIME_SHIFT)) as usize >> SITE_SHIFT
    }

    fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }
}

/// The accesses to one object, or to several that overlap.
pub enum History {
    Compact(Compact),
    Scoped(Scoped),
}

impl History {
    /// `global` tells whether other groups see the memory. `None` if memory runs out.
    pub fn new(
        size: usize,
        granule: u8,
        global: bool,
        scoped: bool,
        advise: Advise,
    ) -> Option<Self> {
        match scoped {
            true => Scoped::new(size, granule, global, advise).map(Self::Scoped),
            false => Compact::new(size, granule, global, advise).map(Self::Compact),
        }
    }

    /// The address of a byte's record, if generated code may keep it, in granules of this size.
    pub fn address(&mut self, at: usize, granule: u8) -> Option<u64> {
        let Self::Compact(history) = self else { return None };
        history.address(at, granule)
    }

    /// Notes an access if it is one of the common ones that plainly have no race, and tells
    /// whether it did.
    #[inline(always)]
    pub fn try_access(&mut self, clock: &Clock, at: usize, size: usize, new: Record) -> bool {
        let Self::Compact(history) = self else { return false };
        history.try_access(clock, at, size, new)
    }

    /// Notes an access, and gives one that it races with.
    #[inline(always)]
    pub fn access(
        &mut self,
        clock: &Clock,
        sites: &[Site],
        at: usize,
        size: usize,
        new: Record,
    ) -> Option<Record> {
        match self {
            Self::Compact(history) => history.access(clock, at, size, new),
            Self::Scoped(history) => history.access(clock, sites, at, size, new),
        }
    }
}
