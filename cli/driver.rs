//! The driver's shared library: the copy inside this command, and those on disk.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};

use heddle_runtime::Settings;
use heddle_runtime::os::files::{Access, CACHES_VARIABLE, replace_public};

use crate::Result;
use crate::output::cannot;

#[cfg(feature = "embedded-driver")]
static EMBEDDED: &[u8] = heddle_embed::driver!();
#[cfg(not(feature = "embedded-driver"))]
static EMBEDDED: &[u8] = &[];

pub fn file_name() -> PathBuf {
    libloading::library_filename("heddle_icd").into()
}

/// This command's own driver, if it lies where Cargo or a system package puts it.
pub fn beside_command() -> Option<PathBuf> {
    let command = std::env::current_exe().ok()?;
    let folder = command.parent()?;
    let folders = [folder.join("deps"), folder.into(), folder.parent()?.join("lib/heddle")];
    let mut paths = folders.into_iter().map(|folder| folder.join(file_name()));
    paths.find(|path| if EMBEDDED.is_empty() { path.is_file() } else { holds(path, EMBEDDED) })
}

pub fn bytes() -> Result<Cow<'static, [u8]>> {
    if !EMBEDDED.is_empty() {
        return Ok(EMBEDDED.into());
    }
    let path = beside_command()
        .ok_or(format!("cannot find {}; install Heddle again", file_name().display()))?;
    Ok(fs::read(&path).map_err(cannot("read", &path))?.into())
}

/// A file that a loader can open. If there is none, the driver is unpacked into the user's cache.
pub fn path() -> Result<PathBuf> {
    if let Some(path) = beside_command() {
        return Ok(path);
    }
    let bytes = bytes()?;
    let cache = Settings::user_folder()
        .ok_or(format!("set {CACHES_VARIABLE}, so that the driver can be unpacked"))?;
    let build = format!("{}-{:08x}", env!("CARGO_PKG_VERSION"), crc32fast::hash(&bytes));
    let path = cache.join(build).join(file_name());
    if !holds(&path, &bytes) {
        replace_public(&path, &bytes, Access::AllRun)
            .map_err(cannot("write", &path))
            .map_err(|error| format!("{error}; set {CACHES_VARIABLE} to another folder"))?;
    }
    Ok(path)
}

pub fn holds(path: &Path, bytes: &[u8]) -> bool {
    fs::metadata(path).is_ok_and(|data| data.len() == bytes.len() as u64)
        && fs::read(path).is_ok_and(|found| found == bytes)
}
