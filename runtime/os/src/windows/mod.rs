//! Windows, on x86-64.

pub mod affinity;
pub mod c_library;
pub mod child;
pub mod code;
pub mod files;
pub mod host;
pub mod loader;
pub mod machine;
pub mod memory;
pub mod stack;
pub mod threads;
pub mod traps;

/// For the calls that tell a failure by zero.
fn checked(succeeded: windows_sys::core::BOOL) -> std::io::Result<()> {
    if succeeded == 0 { Err(std::io::Error::last_os_error()) } else { Ok(()) }
}
