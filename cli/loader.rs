//! ICD loaders, and the places in which each looks for drivers.
#![allow(unsafe_code)]

use std::fs;
use std::path::{Path, PathBuf};

use heddle_runtime::os::loader::{self, Entry};

use crate::driver;

pub fn system_has_one() -> bool {
    // SAFETY: a loader does nothing until its first call.
    unsafe { libloading::Library::new(loader::FILE_NAME) }.is_ok()
}

/// What to say if it has none.
pub fn missing() -> String {
    format!("this system has no OpenCL loader ({}); {}", loader::FILE_NAME, loader::HOW_TO_GET_ONE)
}

/// Where one registration lies. Its paths are absolute.
pub struct Site {
    /// For each loader, the place that names the library.
    pub entries: Vec<Entry>,
    pub library: PathBuf,
    /// The conda or Python environment that it is for, if any.
    pub environment: Option<PathBuf>,
}

impl Site {
    fn new(entries: Vec<Entry>, library_folder: &Path) -> Self {
        let library = library_folder.join("heddle").join(driver::file_name());
        Self { entries, library, environment: None }
    }

    pub fn system() -> Self {
        Self::new(vec![Entry::system()], &loader::system_libraries())
    }

    pub fn in_vendors(folder: &Path) -> Self {
        Self::new(Vec::from_iter(Entry::in_folder(folder)), folder)
    }

    /// For the loaders of a conda environment and of pyopencl's wheel. It may have no entries.
    pub fn in_environment(prefix: &Path) -> Self {
        let pyopencl = site_packages(prefix).into_iter().map(|it| it.join("pyopencl/.libs"));
        let mut vendors: Vec<PathBuf> = pyopencl.filter(|folder| folder.is_dir()).collect();
        if is_conda(prefix) {
            vendors.push(prefix.join("etc/OpenCL/vendors"));
        }
        let entries = vendors.iter().filter_map(|folder| Entry::in_folder(folder)).collect();
        Self { environment: Some(prefix.into()), ..Self::new(entries, &prefix.join("lib")) }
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
