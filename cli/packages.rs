//! The Python packages that a registration in their environment does not reach.
//!
//! Only pyopencl's loader and conda's look into the environment. A wheel that brings another
//! loader, as a library or linked into one of its own, or that uses the system's, looks in
//! `/etc/OpenCL/vendors`. Its native libraries show that by the names in them.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::loader;

/// In every loader.
const OWN_LOADER: &[u8] = b"OCL_ICD_VENDORS";
/// In whatever links to a loader, or opens one.
const SHARED_LOADER: &[u8] = b"libOpenCL.so";
const PIECE_BYTES: u64 = 1 << 20;

/// Their names. What cannot be read is passed over.
pub fn unreached(prefix: &Path) -> BTreeSet<String> {
    let has_shared_loader = loader::is_conda(prefix) && prefix.join("lib/libOpenCL.so.1").exists();
    let signs = if has_shared_loader { &[OWN_LOADER][..] } else { &[OWN_LOADER, SHARED_LOADER] };
    let mut names = BTreeSet::new();
    for folder in loader::site_packages(prefix) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            // A wheel's libraries lie in `NAME` or in `NAME.libs`.
            let file_name = entry.file_name().to_string_lossy().into_owned();
            let name = file_name.split('.').next().unwrap_or_default();
            if ["pyopencl", "heddle"].contains(&name) || names.contains(name) {
                continue;
            }
            let uses_opencl = |library: &PathBuf| holds_any(library, signs).unwrap_or(false);
            if libraries(entry.path()).iter().any(uses_opencl) {
                names.insert(name.to_owned());
            }
        }
    }
    names
}

/// The shared libraries at or below a path. Links are not followed.
fn libraries(root: PathBuf) -> Vec<PathBuf> {
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    while let Some(path) = pending.pop() {
        let Ok(metadata) = path.symlink_metadata() else { continue };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if metadata.is_dir() {
            pending.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|it| it.path()));
        } else if metadata.is_file() && (name.ends_with(".so") || name.contains(".so.")) {
            found.push(path);
        }
    }
    found
}

/// Reads in pieces, as a library can have gigabytes.
fn holds_any(path: &Path, words: &[&[u8]]) -> io::Result<bool> {
    let overlap = words.iter().map(|word| word.len()).fold(0, usize::max);
    let (file, mut window) = (File::open(path)?, Vec::new());
    while (&file).take(PIECE_BYTES).read_to_end(&mut window)? > 0 {
        if words.iter().any(|word| memchr::memmem::find(&window, word).is_some()) {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(overlap));
    }
    Ok(false)
}
