//! Calls of the host's own code: its callbacks and native kernels.

use crate::{fork_gate, system};

/// Calls a C function of up to four integers or pointers that returns nothing.
///
/// The function may block, fork, or end its thread. Python does the last to any thread that enters
/// it while it shuts down.
///
/// # Safety
/// The function takes these arguments, and the caller holds no lock that another thread could want.
pub unsafe fn call_host(function: *const (), arguments: &[usize]) {
    let [a, b, c, d] = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
    // SAFETY: the caller's promise. Arguments travel in registers, so spare ones do no harm.
    fork_gate::outside(|| unsafe { system::host::call(a, b, c, d, function) });
}
