//! Files that only this user can have written, and that many processes may use at once.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::SystemTime;

const WRITABLE_BY_OTHERS: u32 = 0o022;
const ROOT: u32 = 0;

fn user() -> u32 {
    // SAFETY: takes nothing and returns a number.
    unsafe { libc::geteuid() }
}

fn check_private(metadata: &Metadata) -> io::Result<()> {
    match metadata.uid() == user() && metadata.mode() & WRITABLE_BY_OTHERS == 0 {
        true => Ok(()),
        false => Err(io::Error::new(ErrorKind::PermissionDenied, "another user can write to it")),
    }
}

/// Reads a regular file of up to `limit` bytes, and marks it as changed now.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    // A pipe in its place must not block.
    let flags = libc::O_NONBLOCK | libc::O_NOFOLLOW;
    let mut file = File::options().read(true).custom_flags(flags).open(path)?;
    let metadata = file.metadata()?;
    check_private(&metadata)?;
    if !metadata.is_file() || metadata.len() > limit {
        return Err(ErrorKind::InvalidData.into());
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    // It may be read-only.
    let _ = file.set_modified(SystemTime::now());
    Ok(bytes)
}

/// Makes the folder and those above it, unless they exist. Fails if others can write to it.
pub fn create_folder(path: &Path) -> io::Result<()> {
    // Under `sudo`, the home may be another's, who could then no longer use these folders.
    let nearest = || path.ancestors().find_map(|folder| folder.metadata().ok());
    if user() == ROOT && nearest().is_some_and(|folder| folder.uid() != ROOT) {
        return Err(io::Error::new(
            ErrorKind::PermissionDenied,
            "it lies in another user's folder",
        ));
    }
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    check_private(&fs::symlink_metadata(path)?)
}

/// Puts a whole file in the folder, or leaves what was there. A process that is killed meanwhile
/// leaves a file of another name.
pub fn replace(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    // Passing the limit would raise a signal that ends the process.
    if bytes.len() as u64 > file_size_limit() {
        return Err(ErrorKind::FileTooLarge.into());
    }
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(folder.join(name))?;
    Ok(())
}

fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: writes only to `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}
