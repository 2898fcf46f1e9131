//! Whose a file is, and where a user's caches lie.
//!
//! A file inherits its access rights from its folder. Those of `LOCALAPPDATA` admit only the user,
//! and those of `ProgramFiles` let everyone read and run. So no rights are set or checked here.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use windows_sys::Win32::Foundation::GENERIC_READ;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_OPEN_REPARSE_POINT, FILE_WRITE_ATTRIBUTES,
};

use crate::files::Access;

pub const CACHES_VARIABLE: &str = "LOCALAPPDATA";

pub fn caches_folder(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    variable(CACHES_VARIABLE).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// With the right to set its time. A link is not followed.
pub fn open_private(path: &Path) -> io::Result<File> {
    let rights = GENERIC_READ | FILE_WRITE_ATTRIBUTES;
    File::options().access_mode(rights).custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).open(path)
}

/// Makes the folder and those above it, unless they exist.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

pub fn grant(_file: &File, _access: Access) -> io::Result<()> {
    Ok(())
}

pub fn size_limit() -> u64 {
    u64::MAX
}
