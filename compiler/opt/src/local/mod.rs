//! Passes on a kernel's local memory. They run before it is split at its barriers.
//!
//! Kernels shape their local memory for GPUs. On a CPU it is ordinary memory that one thread owns,
//! so it may be laid out in another way, or not exist at all.

mod accesses;
pub mod alone;
pub mod mirror;
pub mod transpose;
pub mod volatile;
