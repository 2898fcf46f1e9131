//! ICD loaders, and the folders in which each looks for drivers.
#![allow(unsafe_code)]

use std::path::{Path, PathBuf};

use crate::driver;

pub const MISSING: &str = "this system has no OpenCL loader (libOpenCL.so.1); install \
    ocl-icd-libopencl1 (Debian, Ubuntu) or ocl-icd (Fedora, Arch, conda-forge)";

fn open() -> Option<libloading::Library> {
    // SAFETY: a loader does nothing until its first call.
    unsafe { libloading::Library::new("libOpenCL.so.1") }.ok()
}

pub fn system_has_one() -> bool {
    open().is_some()
}

/// Whether the system's loader is not ocl-icd, and so Khronos's or derived from it. This reads the
/// file, since asking the loader would start every driver.
pub fn system_has_khronos() -> bool {
    let Some(_mapped) = open() else { return false };
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let line = maps.lines().find(|line| line.contains("/libOpenCL.so"));
    let bytes = line.and_then(|line| std::fs::read(&line[line.find('/')?..]).ok());
    let only_ocl_icd = b"OCL_ICD_PLATFORM_SORT";
    bytes.is_none_or(|bytes| !bytes.windows(only_ocl_icd.len()).any(|word| word == only_ocl_icd))
}

/// Where one registration lies. Its paths are absolute.
pub struct Site {
    /// For each loader, the file that names the library.
    pub entries: Vec<PathBuf>,
    pub library: PathBuf,
}

impl Site {
    fn new(vendors: Vec<PathBuf>, library_folder: &Path) -> Self {
        let entries = vendors.iter().map(|folder| folder.join("heddle.icd")).collect();
        Self { entries, library: library_folder.join("heddle").join(driver::FILE_NAME) }
    }

    pub fn system() -> Self {
        Self::new(vec!["/etc/OpenCL/vendors".into()], "/usr/local/lib".as_ref())
    }

    pub fn in_vendors(folder: &Path) -> Self {
        Self::new(vec![folder.into()], folder)
    }

    /// For the loaders of a conda environment and of pyopencl's wheel. It may have no entries.
    pub fn in_environment(prefix: &Path) -> Self {
        let lib = prefix.join("lib");
        // conda links `python3.1` to `python3.12`.
        let pythons = std::fs::read_dir(&lib).into_iter().flatten().flatten();
        let pythons = pythons.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let mut vendors: Vec<PathBuf> = pythons
            .map(|python| python.path().join("site-packages/pyopencl/.libs"))
            .filter(|folder| folder.is_dir())
            .collect();
        vendors.sort();
        if prefix.join("conda-meta").is_dir() {
            vendors.push(prefix.join("etc/OpenCL/vendors"));
        }
        Self::new(vendors, &lib)
    }

    /// The environment that holds this command, or else the active one, if it has a loader of its
    /// own or Heddle was installed there.
    pub fn active() -> Option<Self> {
        let command = std::env::current_exe().ok();
        let own = command.and_then(|path| Some(path.parent()?.parent()?.to_owned()));
        let named = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(std::env::var_os);
        own.filter(|prefix| !matches!(prefix.to_str(), Some("/usr" | "/usr/local")))
            .into_iter()
            .chain(named.filter_map(|prefix| std::fs::canonicalize(prefix).ok()))
            .map(|prefix| Self::in_environment(&prefix))
            .find(|site| !site.entries.is_empty() || site.library.exists())
    }
}

/// The library that an `.icd` file names.
pub fn named_library(entry: &Path) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    Some(std::ffi::OsStr::from_bytes(std::fs::read(entry).ok()?.trim_ascii()).into())
}
