//! Internal to Heddle: machine code generation.
