//! Analyses, scalar passes, barrier regions and the vectorizer. Internal to Heddle: nothing here is
//! a stable interface.
//!
//! [`kernel::compile`] turns a kernel and the facts of a launch into a function that runs many
//! work-items. The other modules are its steps.

pub mod analysis;
pub mod check;
pub mod edit;
pub mod env;
pub mod kernel;
pub mod scalar;
pub mod vectorize;
