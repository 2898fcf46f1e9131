//! Files that many processes may use at once.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::time::SystemTime;

use tempfile::NamedTempFile;

use crate::system::files as system;
pub use crate::system::files::{CACHES_VARIABLE, caches_folder, create_private_folder};

/// Reads a regular file of up to `limit` bytes that only this user can have written, and marks it as
/// changed now.
pub fn read_private(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut file = system::open_private(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.len() > limit {
        return Err(ErrorKind::InvalidData.into());
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    // It may be read-only.
    let _ = file.set_modified(SystemTime::now());
    Ok(bytes)
}

/// Puts a whole file in the folder, or leaves what was there. A process that is killed meanwhile
/// leaves a file of another name.
pub fn replace_private(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    replace(folder, &folder.join(name), bytes, |_| Ok(()))
}

/// Who may do what with a file, on a system that marks each.
#[derive(Clone, Copy)]
pub enum Access {
    AllRead,
    AllRun,
}

/// The same for a file that other users need too. Its folders are made, and a process that has mapped
/// the old file is unharmed.
pub fn replace_public(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    replace(folder, path, bytes, |file| system::grant(file, access))
}

fn replace(
    folder: &Path,
    path: &Path,
    bytes: &[u8],
    finish: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<()> {
    if bytes.len() as u64 > system::size_limit() {
        return Err(ErrorKind::FileTooLarge.into());
    }
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    finish(file.as_file())?;
    file.persist(path)?;
    Ok(())
}
