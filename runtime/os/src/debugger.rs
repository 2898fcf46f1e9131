//! What a debugger gets to see.

use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

use crate::fork_gate;
pub use crate::system::threads::stop;

// This is the "JIT compilation interface" of gdb's manual, which LLDB speaks too: a list of
// symbol files that the debugger finds by name, and a function on which it keeps a breakpoint.

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    file: *const u8,
    file_bytes: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    changed: *mut Entry,
    first: *mut Entry,
}

const ADDED: u32 = 1;
const REMOVED: u32 = 2;

#[unsafe(no_mangle)]
static mut __jit_debug_descriptor: Descriptor =
    Descriptor { version: 1, action: 0, changed: null_mut(), first: null_mut() };

#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn __jit_debug_register_code() {
    // Keeps the call, and keeps the function from being merged with another that does nothing.
    std::hint::black_box(&raw const __jit_debug_descriptor);
}

static LIST: Mutex<()> = Mutex::new(());

/// A symbol file that debuggers know of for as long as this lives, also those that attach later.
pub struct Registration {
    entry: *mut Entry,
    _file: Vec<u8>,
}

// SAFETY: the entry is only touched under the list's lock.
unsafe impl Send for Registration {}
// SAFETY: it has no method that takes a reference.
unsafe impl Sync for Registration {}

impl Registration {
    pub fn new(file: Vec<u8>) -> Self {
        let (start, file_bytes) = (file.as_ptr(), file.len() as u64);
        let entry = Entry { next: null_mut(), previous: null_mut(), file: start, file_bytes };
        let entry = Box::into_raw(Box::new(entry));
        // SAFETY: all entries of the list are alive.
        change_list(ADDED, entry, |list| unsafe {
            (*entry).next = std::mem::replace(&mut list.first, entry);
            if let Some(next) = (*entry).next.as_mut() {
                next.previous = entry;
            }
        });
        Self { entry, _file: file }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: all entries of the list are alive.
        change_list(REMOVED, self.entry, |list| unsafe {
            let Entry { next, previous, .. } = *self.entry;
            *previous.as_mut().map_or(&mut list.first, |previous| &mut previous.next) = next;
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
        });
        // SAFETY: it came from a box, and is no longer in the list.
        drop(unsafe { Box::from_raw(self.entry) });
    }
}

fn change_list(action: u32, entry: *mut Entry, change: impl FnOnce(&mut Descriptor)) {
    // A fork must not leave the child with the lock taken.
    let _pass = fork_gate::enter();
    let _lock = LIST.lock().unwrap_or_else(PoisonError::into_inner);
    let list = &raw mut __jit_debug_descriptor;
    // SAFETY: the lock is held.
    let list = unsafe { &mut *list };
    change(list);
    (list.action, list.changed) = (action, entry);
    __jit_debug_register_code();
}
