//! Facts about functions. Nothing here changes one.

pub mod alias;
pub mod divergence;
pub mod evaluate;
pub mod float_range;
pub mod guards;
pub mod linear;
pub mod liveness;
pub mod range;
pub mod shape;
