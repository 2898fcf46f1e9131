//! Internal to Heddle: the compiler pipeline.
