//! The checks of one access: bounds, alignment, permission, races and definedness.

use heddle_ir::Space;

use super::State;
use super::describe::Fault;
use super::history::Kind;
use super::objects::Tag;
use crate::instrument::{ORIGIN_SHIFT, Role, Site};

/// No memory lies below this address.
const NULL_PAGE: u64 = 4096;

/// A site, and the origin of the undefined bits that reach it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Sites(u64);

impl Sites {
    pub fn own(self) -> usize {
        (self.0 % (1 << ORIGIN_SHIFT)) as usize
    }

    pub fn origin(self) -> usize {
        (self.0 >> ORIGIN_SHIFT) as usize
    }
}

/// An access, by its place in an object.
#[derive(Clone, Copy)]
pub struct Target {
    pub site: usize,
    pub tag: Tag,
    pub offset: u64,
}

/// The first `SIZE` bytes at `pointer`.
#[inline(always)]
unsafe fn read<const SIZE: usize>(pointer: *const u8) -> u64 {
    let mut bytes = [0; 8];
    // SAFETY: the caller's promise.
    bytes[..SIZE].copy_from_slice(&unsafe { pointer.cast::<[u8; SIZE]>().read() });
    u64::from_le_bytes(bytes)
}

const fn ones(bytes: usize) -> u64 {
    u64::MAX >> (64 - 8 * bytes)
}

#[inline(always)]
fn is_aligned(site: &Site, position: u64) -> bool {
    position.wrapping_sub(site.lead.into()) & (u64::from(site.align) - 1) == 0
}

/// Each function gives the address to use. Their callers vouch for the tag.
impl State {
    /// The common path of a read, or of a write of defined bits. It calls nothing, and fails
    /// without any effect.
    #[inline(always)]
    pub(super) unsafe fn try_access<const SIZE: usize>(
        &mut self,
        site: usize,
        tag: Tag,
        address: u64,
        kind: Kind,
    ) -> Option<u64> {
        let (memory, how) =
            (self.objects.memories.get(tag.object())?, self.checked.sites.get(site)?);
        let offset = memory.offset(tag, address);
        let is_inside = offset < memory.size && memory.size - offset >= SIZE as u64;
        let is_allowed = if kind == Kind::Write { memory.writable } else { memory.readable };
        if !is_inside || !is_aligned(how, offset) || !is_allowed || self.copies.is_running() {
            return None;
        }
        let shadow = memory.definedness(tag, offset);
        // SAFETY: the access is within bounds.
        let is_defined = || shadow.is_null() || unsafe { read::<SIZE>(shadow) } == ones(SIZE);
        if kind == Kind::Read && !is_defined() {
            return None;
        }
        if let Some(history) = self.objects.histories.get_mut(memory.history) {
            let (clock, at) = (&self.group.clock, memory.history_offset + offset as usize);
            history.try_access(clock, at, SIZE, clock.record(site, kind)).then_some(())?;
        }
        if kind == Kind::Write && !shadow.is_null() {
            // SAFETY: as above.
            unsafe { shadow.write_bytes(u8::MAX, SIZE) };
        }
        self.undefined = 0;
        self.mark(Target { site, tag, offset }, SIZE, kind == Kind::Write);
        Some(address)
    }

    #[inline(never)]
    pub(super) unsafe fn load<const SIZE: usize>(
        &mut self,
        site: usize,
        tag: Tag,
        address: u64,
    ) -> u64 {
        let target = match self.locate(site, tag, address, false) {
            Ok(target) => target,
            Err(instead) => return instead,
        };
        // SAFETY: the access is within bounds.
        unsafe { self.read_definedness::<SIZE>(target) };
        self.check_readable(target);
        self.mark(target, SIZE, false);
        self.note::<SIZE>(target, Kind::Read, || false);
        address
    }

    #[inline(never)]
    pub(super) unsafe fn store<const SIZE: usize>(
        &mut self,
        sites: Sites,
        tag: Tag,
        address: u64,
        value: u64,
        undefined: u64,
    ) -> u64 {
        let target = match self.locate(sites.own(), tag, address, true) {
            Ok(target) => target,
            Err(instead) => return instead,
        };
        // SAFETY: the access is within bounds.
        unsafe {
            self.write_definedness::<SIZE>(target, undefined, sites.origin());
            self.note::<SIZE>(target, Kind::Write, || read::<SIZE>(address as *const u8) == value);
        }
        self.mark(target, SIZE, true);
        address
    }

    pub(super) unsafe fn atomic<const SIZE: usize>(
        &mut self,
        sites: Sites,
        tag: Tag,
        address: u64,
        undefined: u64,
        operand: u64,
    ) -> u64 {
        let role = &self.checked.sites[sites.own()].role;
        let (mut writes, replaces) = (*role != Role::AtomicRead, *role == Role::AtomicWrite);
        let is_swap = *role == Role::AtomicSwap;
        let target = match self.locate(sites.own(), tag, address, writes) {
            Ok(target) => target,
            Err(instead) => return instead,
        };
        // SAFETY: the access is within bounds.
        unsafe {
            writes &= !is_swap || read::<SIZE>(address as *const u8) == operand;
            self.read_definedness::<SIZE>(target);
            let kept = if replaces { 0 } else { self.undefined };
            let origin = if kept == 0 { sites.origin() } else { sites.own() };
            if writes {
                self.write_definedness::<SIZE>(target, kept | undefined, origin);
            }
        }
        if !replaces {
            self.check_readable(target);
        }
        self.note::<SIZE>(target, if writes { Kind::Atomic } else { Kind::AtomicRead }, || false);
        address
    }

    /// A read by an annotation, which is never a finding.
    pub(super) unsafe fn peek(&mut self, site: usize, tag: Tag, address: u64) -> u64 {
        self.undefined = 0;
        let tag = Some(tag).filter(|tag| tag.object() != 0).or_else(|| self.objects.find(address));
        let target = tag.map(|tag| self.target(site, tag, address));
        let Some(Target { tag, offset, .. }) = target.filter(|&target| self.is_inside(target))
        else {
            self.unknowable = true;
            return self.scratch();
        };
        let shadow = self.objects.memories[tag.object()].definedness(tag, offset);
        let size = usize::from(self.checked.sites[site].size);
        // SAFETY: the access is within bounds.
        let is_undefined = |at: usize| unsafe { shadow.add(at).read() } != u8::MAX;
        self.unknowable |= !shadow.is_null() && (0..size).any(is_undefined);
        address
    }

    #[inline(always)]
    fn target(&self, site: usize, tag: Tag, address: u64) -> Target {
        Target { site, tag, offset: self.objects.memories[tag.object()].offset(tag, address) }
    }

    #[inline(always)]
    fn is_inside(&self, Target { site, tag, offset }: Target) -> bool {
        let room = self.objects.memories[tag.object()].size;
        offset < room && room - offset >= self.checked.sites[site].size.into()
    }

    /// Fails with the address to use for an access that is bad or cannot be checked.
    #[inline(always)]
    fn locate(
        &mut self,
        site: usize,
        mut tag: Tag,
        address: u64,
        writes: bool,
    ) -> Result<Target, u64> {
        self.undefined = 0;
        if !self.objects.memories[tag.object()].bounded && address >= NULL_PAGE {
            tag = self.objects.find(address).ok_or(address)?;
        }
        let target = self.target(site, tag, address);
        // An object may be less aligned than its type, as the host's memory, or else a program
        // may have rounded an address up.
        let fault = if !self.is_inside(target) {
            Fault::OutOfBounds
        } else if ![target.offset, address]
            .iter()
            .any(|&it| is_aligned(&self.checked.sites[site], it))
        {
            Fault::Misaligned
        } else if writes && !self.objects.memories[tag.object()].writable {
            Fault::ReadOnly
        } else {
            return Ok(target);
        };
        self.report_access(fault, target);
        Err(self.scratch())
    }

    /// The read is still made, since all drivers give what is there.
    fn check_readable(&mut self, target: Target) {
        if !self.objects.memories[target.tag.object()].readable {
            self.report_access(Fault::WriteOnly, target);
        }
    }

    fn scratch(&mut self) -> u64 {
        self.scratch = 0;
        (&raw mut self.scratch).expose_provenance() as u64
    }

    #[inline(always)]
    unsafe fn read_definedness<const SIZE: usize>(&mut self, target: Target) {
        let shadow =
            self.objects.memories[target.tag.object()].definedness(target.tag, target.offset);
        // SAFETY: the caller's promise.
        let defined = if shadow.is_null() { ones(SIZE) } else { unsafe { read::<SIZE>(shadow) } };
        self.undefined = ones(SIZE) ^ defined;
        if self.undefined != 0 {
            self.reporter.read_undefined(self.group.item, target);
        }
    }

    #[inline(always)]
    unsafe fn write_definedness<const SIZE: usize>(
        &mut self,
        target: Target,
        mut undefined: u64,
        origin: usize,
    ) {
        let memory = &self.objects.memories[target.tag.object()];
        let shadow = memory.definedness(target.tag, target.offset);
        if undefined != 0
            && memory.space == Space::Global
            && self.checked.sites[target.site].role != Role::Copy
        {
            self.report_undefined(target.site, Some(target), origin);
            // One report is enough for this value.
            undefined = 0;
        }
        if !shadow.is_null() {
            // SAFETY: the caller's promise.
            unsafe { shadow.copy_from_nonoverlapping((!undefined).to_le_bytes().as_ptr(), SIZE) };
        }
    }

    /// Looks for a race. `is_same` tells whether a write leaves the memory as it is.
    #[inline(always)]
    fn note<const SIZE: usize>(
        &mut self,
        target: Target,
        kind: Kind,
        is_same: impl FnOnce() -> bool,
    ) {
        let memory = &self.objects.memories[target.tag.object()];
        let Some(history) = self.objects.histories.get_mut(memory.history) else { return };
        let (clock, at) = (&self.group.clock, memory.history_offset + target.offset as usize);
        let new = clock.record(target.site, kind);
        self.copies.note(target, SIZE, kind);
        let Some(other) = history.access(clock, &self.checked.sites, at, SIZE, new) else { return };
        // Two atomics race only by their scopes, which no release makes up for.
        let are_atomic = kind.is_atomic() && other.kind().is_atomic();
        let is_global = memory.space != Space::Local;
        if are_atomic || !self.ordering.precedes(clock, self.group.item, other, is_global) {
            self.report_race(target, new, other, other.kind() == Kind::Write && is_same());
        }
    }
}
