//! The memory of a program's `global` and `constant` variables.
#![allow(unsafe_code)]

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;

use heddle_ir::{EntityRef, Global, GlobalId, Module, SecondaryMap, Space};

/// Room after the last variable, so that a slight overrun stays out of the host's heap.
const SLACK: usize = 256;

pub(crate) struct Globals {
    memory: NonNull<u8>,
    layout: Layout,
    /// By the index of their `GlobalId`. Zero for a variable that has no place here.
    pub addresses: Vec<u64>,
    /// The same, from [`Self::start`].
    pub offsets: Vec<u64>,
}

// SAFETY: after `new`, only kernels touch the memory, by address.
unsafe impl Send for Globals {}
// SAFETY: as above.
unsafe impl Sync for Globals {}

fn has_place((_, global): &(GlobalId, &Global)) -> bool {
    global.defined && global.space != Space::Local
}

impl Globals {
    /// Gives every variable its initial value, or `None` if there is not enough memory.
    pub fn new(module: &Module) -> Option<Self> {
        let mut offsets = SecondaryMap::<GlobalId, usize>::new();
        let mut layout = Layout::new::<()>();
        for (id, global) in module.globals.iter().filter(has_place) {
            let own = Layout::from_size_align(global.size as usize, global.align.max(1) as usize);
            (layout, offsets[id]) = layout.extend(own.ok()?).ok()?;
        }
        let (layout, _) = layout.extend(Layout::new::<[u8; SLACK]>()).ok()?;
        // SAFETY: the size is not zero.
        let memory = NonNull::new(unsafe { alloc_zeroed(layout) })?;
        let mut globals = Self {
            memory,
            layout,
            addresses: vec![0; module.globals.len()],
            offsets: module.globals.keys().map(|id| offsets[id] as u64).collect(),
        };
        for (id, _) in module.globals.iter().filter(has_place) {
            globals.addresses[id.index()] = globals.start() + offsets[id] as u64;
        }

        // SAFETY: the memory is initialized, and nothing else refers to it yet.
        let image = unsafe { std::slice::from_raw_parts_mut(memory.as_ptr(), layout.size()) };
        for (id, global) in module.globals.iter().filter(has_place) {
            let bytes = &mut image[offsets[id]..][..global.size as usize];
            bytes[..global.init.len()].copy_from_slice(&global.init);
            for relocation in &global.relocations {
                let cell = bytes[relocation.offset as usize..].first_chunk_mut()?;
                let target = globals.addresses[relocation.target.index()];
                *cell = u64::from_ne_bytes(*cell).wrapping_add(target).to_ne_bytes();
            }
        }
        Some(globals)
    }

    pub fn start(&self) -> u64 {
        self.memory.as_ptr().expose_provenance() as u64
    }
}

impl Drop for Globals {
    fn drop(&mut self) {
        // SAFETY: allocated in `new` with this layout.
        unsafe { dealloc(self.memory.as_ptr(), self.layout) };
    }
}
