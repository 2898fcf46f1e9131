//! The driver's shared library: the copy inside this command, and those on disk.

use std::borrow::Cow;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use heddle_runtime::Settings;

use crate::Result;
use crate::output::cannot;

pub const FILE_NAME: &str = "libheddle_icd.so";

#[cfg(feature = "embedded-driver")]
static EMBEDDED: &[u8] = heddle_embed::driver!();
#[cfg(not(feature = "embedded-driver"))]
static EMBEDDED: &[u8] = &[];

/// This command's own driver, if it lies where Cargo or a system package puts it.
pub fn beside_command() -> Option<PathBuf> {
    let command = std::env::current_exe().ok()?;
    let folder = command.parent()?;
    let folders = [folder.join("deps"), folder.into(), folder.parent()?.join("lib/heddle")];
    let mut paths = folders.into_iter().map(|folder| folder.join(FILE_NAME));
    paths.find(|path| if EMBEDDED.is_empty() { path.is_file() } else { holds(path, EMBEDDED) })
}

pub fn bytes() -> Result<Cow<'static, [u8]>> {
    if !EMBEDDED.is_empty() {
        return Ok(EMBEDDED.into());
    }
    let path = beside_command().ok_or(format!("cannot find {FILE_NAME}; install Heddle again"))?;
    Ok(fs::read(&path).map_err(cannot("read", &path))?.into())
}

/// A file that a loader can open. If there is none, the driver is unpacked into the user's cache.
pub fn path() -> Result<PathBuf> {
    if let Some(path) = beside_command() {
        return Ok(path);
    }
    let bytes = bytes()?;
    let cache = Settings::user_folder()
        .ok_or("set HOME or XDG_CACHE_HOME, so that the driver can be unpacked")?;
    let build = format!("{}-{:08x}", env!("CARGO_PKG_VERSION"), crc32fast::hash(&bytes));
    let path = cache.join(build).join(FILE_NAME);
    if !holds(&path, &bytes) {
        replace(&path, &bytes, 0o755)
            .map_err(cannot("write", &path))
            .map_err(|error| format!("{error}; set XDG_CACHE_HOME to another folder"))?;
    }
    Ok(path)
}

pub fn holds(path: &Path, bytes: &[u8]) -> bool {
    fs::metadata(path).is_ok_and(|data| data.len() == bytes.len() as u64)
        && fs::read(path).is_ok_and(|found| found == bytes)
}

/// Puts a whole file in place at once, so that a process that has mapped the old one is unharmed.
pub fn replace(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(Permissions::from_mode(mode))?;
    file.persist(path)?;
    Ok(())
}
