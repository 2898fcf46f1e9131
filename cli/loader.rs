//! ICD loaders, and the folders in which each looks for drivers.
#![allow(unsafe_code)]

use std::fs;
use std::path::{Path, PathBuf};

use heddle_runtime::Settings;
use tempfile::TempDir;

use crate::output::cannot;
use crate::{Result, driver};

pub const MISSING: &str = "this system has no OpenCL loader (libOpenCL.so.1); install \
    ocl-icd-libopencl1 (Debian, Ubuntu) or ocl-icd (Fedora, Arch, conda-forge)";

const ENTRY_NAME: &str = "heddle.icd";

pub fn system_has_one() -> bool {
    // SAFETY: a loader does nothing until its first call.
    unsafe { libloading::Library::new("libOpenCL.so.1") }.is_ok()
}

/// A folder with one `.icd` file. In `OCL_ICD_VENDORS`, that is what both ocl-icd and Khronos's
/// loader understand.
pub enum Vendors {
    /// It also serves what the program leaves running.
    Cached(PathBuf),
    Temporary(TempDir),
}

impl Vendors {
    pub fn of(library: &Path) -> Result<Self> {
        let line = entry_for(library);
        if let Some(cache) = Settings::user_folder() {
            let folder = cache.join(format!("vendors-{:08x}", crc32fast::hash(&line)));
            let entry = folder.join(ENTRY_NAME);
            if driver::holds(&entry, &line) || driver::replace(&entry, &line, 0o644).is_ok() {
                return Ok(Self::Cached(folder));
            }
        }
        let parent = std::path::absolute(std::env::temp_dir())?;
        let folder =
            TempDir::with_prefix_in("heddle-", &parent).map_err(cannot("write in", &parent))?;
        let entry = folder.path().join(ENTRY_NAME);
        fs::write(&entry, line).map_err(cannot("write", &entry))?;
        Ok(Self::Temporary(folder))
    }

    pub fn folder(&self) -> &Path {
        match self {
            Self::Cached(folder) => folder,
            Self::Temporary(folder) => folder.path(),
        }
    }
}

/// Where one registration lies. Its paths are absolute.
pub struct Site {
    /// For each loader, the file that names the library.
    pub entries: Vec<PathBuf>,
    pub library: PathBuf,
    /// The conda or Python environment that it is for, if any.
    pub environment: Option<PathBuf>,
}

impl Site {
    fn new(vendors: Vec<PathBuf>, library_folder: &Path) -> Self {
        let entries = vendors.iter().map(|folder| folder.join(ENTRY_NAME)).collect();
        let library = library_folder.join("heddle").join(driver::FILE_NAME);
        Self { entries, library, environment: None }
    }

    pub fn system() -> Self {
        Self::new(vec!["/etc/OpenCL/vendors".into()], "/usr/local/lib".as_ref())
    }

    pub fn in_vendors(folder: &Path) -> Self {
        Self::new(vec![folder.into()], folder)
    }

    /// For the loaders of a conda environment and of pyopencl's wheel. It may have no entries.
    pub fn in_environment(prefix: &Path) -> Self {
        let pyopencl = site_packages(prefix).into_iter().map(|it| it.join("pyopencl/.libs"));
        let mut vendors: Vec<PathBuf> = pyopencl.filter(|folder| folder.is_dir()).collect();
        if is_conda(prefix) {
            vendors.push(prefix.join("etc/OpenCL/vendors"));
        }
        Self { environment: Some(prefix.into()), ..Self::new(vendors, &prefix.join("lib")) }
    }

    /// The environment that holds this command, or else the active one, if it has a loader of its
    /// own or Heddle was installed there.
    pub fn active() -> Option<Self> {
        let command = std::env::current_exe().ok();
        let own = command.and_then(|path| Some(path.parent()?.parent()?.to_owned()));
        let named = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(std::env::var_os);
        own.filter(|prefix| !matches!(prefix.to_str(), Some("/usr" | "/usr/local")))
            .into_iter()
            .chain(named.filter_map(|prefix| fs::canonicalize(prefix).ok()))
            .map(|prefix| Self::in_environment(&prefix))
            .find(|site| !site.entries.is_empty() || site.library.exists())
    }
}

pub fn is_conda(prefix: &Path) -> bool {
    prefix.join("conda-meta").is_dir()
}

/// The folder of packages of each Python in an environment.
pub fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for python in fs::read_dir(prefix.join("lib")).into_iter().flatten().flatten() {
        let folder = python.path().join("site-packages");
        // conda links `python3.1` to `python3.12`.
        if python.file_type().is_ok_and(|kind| kind.is_dir()) && folder.is_dir() {
            folders.push(folder);
        }
    }
    folders.sort();
    folders
}

/// The contents of an `.icd` file.
pub fn entry_for(library: &Path) -> Vec<u8> {
    [library.as_os_str().as_encoded_bytes(), b"\n"].concat()
}

/// The library that an `.icd` file names.
pub fn named_library(entry: &Path) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    Some(std::ffi::OsStr::from_bytes(fs::read(entry).ok()?.trim_ascii()).into())
}
