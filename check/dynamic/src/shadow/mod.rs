//! The state that an instrumented kernel works on: the shadow memory, and the hooks that keep it.
//!
//! One thread runs a checked launch: group after group, and between two barriers one work-item
//! after the other. So the [`State`] needs no lock, and a run finds the same faults every time.
#![allow(unsafe_code)]

mod access;
mod allocate;
mod copies;
mod definedness;
mod describe;
mod footprints;
mod group;
mod history;
pub mod hooks;
mod meetings;
mod objects;
mod parts;
mod report;
mod waits;

use std::cell::UnsafeCell;
use std::ops::Range;
use std::sync::Arc;

pub use allocate::Advise;
pub use definedness::Definedness;
use heddle_ir::abi::NdRange;

use crate::layout::Window;
use crate::{Checked, Footprint, Host, Pointee};

/// What the hooks work on.
struct State {
    /// The undefined bits of the last read.
    undefined: u64,
    /// These two are as [`Places`](crate::layout::Places) describes them.
    exchanged: [u64; 2],
    changes: u64,
    /// Stands in for the memory of a bad access.
    scratch: u64,
    checked: Arc<Checked>,
    objects: objects::Objects,
    windows: Box<[Window]>,
    group: group::Group,
    sub_groups: Vec<meetings::SubGroup>,
    ordering: history::Ordering,
    copies: copies::Copies,
    waits: waits::Waits,
    /// Whether the open annotation needs something that this run cannot tell.
    unknowable: bool,
    reporter: report::Reporter,
}

/// The checks of one launch.
pub struct CheckedLaunch {
    state: Box<UnsafeCell<State>>,
    pointees: Vec<Pointee>,
    advise: Advise,
}

// SAFETY: one thread at a time uses the state, as the callers of its functions promise.
unsafe impl Sync for CheckedLaunch {}
// SAFETY: the state's pointers lead to memory that this owns or keeps alive.
unsafe impl Send for CheckedLaunch {}

impl CheckedLaunch {
    /// `pointees` has one element for each argument of the original kernel.
    pub fn new(checked: Arc<Checked>, range: NdRange, pointees: Vec<Pointee>, host: Host) -> Self {
        let windows = vec![Window::default(); checked.objects.len()].into();
        let sub_group_size = checked.kernel.info().sub_group_size();
        let sub_groups = range.local.iter().product::<u64>().div_ceil(sub_group_size.into());
        let is_shared = |pointee: &Pointee| matches!(pointee, Pointee::Shared { .. });
        let state = State {
            undefined: 0,
            exchanged: [0; 2],
            changes: 0,
            scratch: 0,
            group: group::Group::new(range, sub_group_size, checked.has_async_copies),
            sub_groups: vec![
                Default::default();
                if checked.keeps_step { sub_groups as usize } else { 0 }
            ],
            ordering: history::Ordering::default(),
            copies: copies::Copies::default(),
            waits: waits::Waits::new(pointees.iter().any(is_shared)),
            checked,
            objects: objects::Objects::default(),
            windows,
            unknowable: false,
            reporter: report::Reporter::new(host.same_values, host.sink),
        };
        Self { state: Box::new(UnsafeCell::new(state)), pointees, advise: host.advise }
    }

    /// The memory for the first two arguments that the instrumented kernel adds, which lives as long
    /// as this does. The third takes any amount of local memory.
    pub fn own_memory(&mut self) -> [Range<u64>; 2] {
        let bytes = |start: usize, size: usize| start as u64..(start + size) as u64;
        let windows = &mut *self.state.get_mut().windows;
        let windows = bytes(windows.as_mut_ptr().expose_provenance(), size_of_val(windows));
        [bytes(self.state.get().expose_provenance(), size_of::<State>()), windows]
    }

    /// Takes the shadow memory. `None` if there is not enough. To keep footprints makes the launch
    /// slower, since every access of a buffer then calls its hook.
    ///
    /// # Safety
    /// No other thread uses this. The module's variables lie at `addresses`, and they and the
    /// pointees stay alive until [`Self::finish`].
    pub unsafe fn start(&self, addresses: &[u64], keeps_footprints: bool) -> Option<()> {
        // SAFETY: the caller's promise.
        let state = unsafe { &mut *self.state.get() };
        state.objects =
            objects::Objects::new(&state.checked, &self.pointees, addresses, self.advise)?;
        if keeps_footprints {
            state.objects.add_marks(&state.checked, self.advise)?;
        }
        // The hooks must see the accesses of a copy.
        if !state.checked.has_async_copies {
            for (index, object) in state.checked.objects.iter().enumerate() {
                state.windows[index] = state.objects.window(index, object).unwrap_or_default();
            }
        }
        Some(())
    }

    /// Frees the shadow memory, and reports how often each finding came.
    ///
    /// # Safety
    /// No other thread uses this.
    pub unsafe fn finish(&self) -> Vec<Footprint> {
        // SAFETY: the caller's promise.
        let state = unsafe { &mut *self.state.get() };
        let footprints = state.footprints();
        (state.objects, state.ordering) = Default::default();
        state.reporter.finish();
        footprints
    }
}
