//! Heddle's OpenCL entry points.
