//! The cache on disk: one file for each kernel, with the code that was costly to find.
//!
//! A file's name is a hash of all that its code depends on but the facts, which are inside. It is
//! replaced as a whole, so processes need no lock: the last to write wins, and a reader sees an old file
//! or a new one. A checksum finds any other damage. No failure here is an error, and this is no stored
//! format, since no other build reads it.

use std::fs;
use std::hash::Hash;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use heddle_os::{Machine, files};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::CodeSettings;
use crate::Kernel;

/// Each folder has a share of the limit, so that a write has to list only one.
const FOLDERS: u128 = 32;
const FOLDER_BYTES: u64 = 16 << 20;
/// A file counts as at least this large, which limits their number too.
const LEAST_BYTES: u64 = 32 << 10;
/// The most that a file holds, so that it does not push out all the others in its folder.
pub const MAX_CONTENTS: usize = 12 << 20;

/// The place of one kernel's file.
#[derive(Clone)]
pub struct CacheFile {
    key: u128,
    folder: PathBuf,
}

impl CacheFile {
    /// `None` for a kernel that was not built from a source.
    pub fn of(root: &Path, kernel: &Kernel, settings: CodeSettings) -> Option<Self> {
        let mut hasher = Xxh3::new();
        let cpu = (Machine::cpu_model(), heddle_compiler::host_features(settings.target));
        let source = (kernel.program_digest()?, &kernel.info().name);
        (env!("BUILD_DIGEST"), cpu, source, settings).hash(&mut hasher);
        Some(Self::new(root, hasher.digest128()))
    }

    fn new(root: &Path, key: u128) -> Self {
        Self { key, folder: root.join(format!("{:02x}", key % FOLDERS)) }
    }

    fn name(&self) -> String {
        format!("{:032x}", self.key)
    }

    /// It covers the key, so that a file under another's name fails too.
    fn checksum(&self, contents: &[u8]) -> [u8; 16] {
        (xxh3_128(contents) ^ self.key).to_le_bytes()
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        let path = self.folder.join(self.name());
        let checked = files::read_private(&path, FOLDER_BYTES).and_then(|mut bytes| {
            let (contents, checksum) = bytes.split_last_chunk().ok_or(ErrorKind::InvalidData)?;
            if *checksum != self.checksum(contents) {
                return Err(ErrorKind::InvalidData.into());
            }
            bytes.truncate(contents.len());
            Ok(bytes)
        });
        checked.inspect_err(|error| log::debug!("not read: {}: {error}", path.display())).ok()
    }

    pub fn write(&self, mut contents: Vec<u8>) {
        contents.extend(self.checksum(&contents));
        let written = files::create_private_folder(&self.folder)
            .and_then(|()| self.make_room(contents.len() as u64))
            .and_then(|()| files::replace_private(&self.folder, &self.name(), &contents));
        if let Err(error) = written {
            log::debug!("not written: {}: {error}", self.folder.join(self.name()).display());
        }
    }

    /// Removes the other files that were used longest ago. Those of killed writers go that way too.
    fn make_room(&self, wanted: u64) -> io::Result<()> {
        let mut files: Vec<(SystemTime, u64, PathBuf)> = Vec::new();
        for entry in fs::read_dir(&self.folder)?.flatten() {
            // Another process may have just removed it.
            if let Ok(metadata) = entry.metadata()
                && entry.file_name() != *self.name()
            {
                files.push((metadata.modified()?, metadata.len().max(LEAST_BYTES), entry.path()));
            }
        }
        files.sort_unstable();
        let mut total = wanted;
        for (_, bytes, path) in files.iter().rev() {
            total = total.saturating_add(*bytes);
            if total > FOLDER_BYTES {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_folder_loses_the_file_used_longest_ago() {
        let root = tempfile::tempdir().unwrap();
        let files = [0, 1, 2, 3].map(|number| CacheFile::new(root.path(), number * FOLDERS));
        let contents = vec![7; 5 << 20];
        for (second, file) in (0..).zip(&files[..3]) {
            file.write(contents.clone());
            let time = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(second);
            fs::File::open(file.folder.join(file.name())).unwrap().set_modified(time).unwrap();
        }
        assert!(files[0].read().is_some());
        files[3].write(contents.clone());
        assert_eq!(
            files.map(|file| file.read() == Some(contents.clone())),
            [true, false, true, true]
        );
    }

    #[test]
    fn a_file_under_another_name_is_not_read() {
        let root = tempfile::tempdir().unwrap();
        let [one, other] = [0, FOLDERS].map(|key| CacheFile::new(root.path(), key));
        one.write(vec![1, 2, 3]);
        fs::copy(one.folder.join(one.name()), other.folder.join(other.name())).unwrap();
        assert_eq!([one.read(), other.read()], [Some(vec![1, 2, 3]), None]);
    }
}
