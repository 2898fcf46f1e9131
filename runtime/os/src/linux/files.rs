//! Whose a file is, and where a user's caches lie.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::files::Access;

pub const CACHES_VARIABLE: &str = "XDG_CACHE_HOME";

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

/// By the XDG Base Directory Specification, which ignores relative paths.
pub fn caches_folder(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    let absolute = |name: &str| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    absolute(CACHES_VARIABLE).or_else(|| Some(absolute("HOME")?.join(".cache")))
}

pub fn open_private(path: &Path) -> io::Result<File> {
    // A pipe in its place must not block.
    let flags = libc::O_NONBLOCK | libc::O_NOFOLLOW;
    let file = File::options().read(true).custom_flags(flags).open(path)?;
    check_private(&file.metadata()?)?;
    Ok(file)
}

/// Makes the folder and those above it, unless they exist. Fails if others can write to it.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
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

pub fn grant(file: &File, access: Access) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(match access {
        Access::AllRead => 0o644,
        Access::AllRun => 0o755,
    }))
}

/// Passing it would raise a signal that ends the process.
pub fn size_limit() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: writes only to `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn caches_lie_in_the_home_unless_an_absolute_path_says_otherwise() {
        let folder = |caches: &str| {
            caches_folder(|name| Some(if name == "HOME" { "/home/a" } else { caches }.into()))
        };
        assert_eq!(folder("/c"), Some("/c".into()));
        assert_eq!(folder("c"), Some("/home/a/.cache".into()));
    }
}
