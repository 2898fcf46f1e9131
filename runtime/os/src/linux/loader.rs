//! How OpenCL's loaders find a driver: by the `.icd` files in a folder.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use tempfile::TempDir;

use crate::files::{self, Access};

pub const FILE_NAME: &str = "libOpenCL.so.1";
pub const HOW_TO_GET_ONE: &str =
    "install ocl-icd-libopencl1 (Debian, Ubuntu) or ocl-icd (Fedora, Arch, conda-forge)";
/// Those that make a loader look elsewhere than at the system's entries.
pub const FOLDER_VARIABLES: &[&str] = &["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"];
pub const IF_UNREGISTERED: &str =
    "run `heddle install --system` as root; `heddle run` needs no registration";
pub const IF_REFUSED: &str = "try sudo, or `heddle run`, which needs no root";

const ENTRY_NAME: &str = "heddle.icd";

/// Where the system's copy of a driver goes.
pub fn system_libraries() -> PathBuf {
    "/usr/local/lib".into()
}

/// The place where a loader reads the path of Heddle's library.
#[derive(PartialEq, Eq)]
pub struct Entry(PathBuf);

impl Entry {
    pub fn system() -> Self {
        Self(Path::new("/etc/OpenCL/vendors").join(ENTRY_NAME))
    }

    /// `None` where loaders read no folders.
    pub fn in_folder(folder: &Path) -> Option<Self> {
        Some(Self(folder.join(ENTRY_NAME)))
    }

    pub fn name(&self) -> &Path {
        &self.0
    }

    pub fn library(&self) -> Option<PathBuf> {
        Some(OsStr::from_bytes(fs::read(&self.0).ok()?.trim_ascii()).into())
    }

    pub fn write(&self, library: &Path) -> io::Result<()> {
        let line = [library.as_os_str().as_bytes(), b"\n"].concat();
        files::replace_public(&self.0, &line, Access::AllRead)
    }

    pub fn remove(&self) -> io::Result<()> {
        fs::remove_file(&self.0)
    }
}

/// Leads one program's loaders to a library, for as long as it lives.
///
/// A folder with one `.icd` file is what both ocl-icd and Khronos's loader understand.
pub struct Redirection {
    _temporary: Option<TempDir>,
}

impl Redirection {
    /// It uses the `lasting` folder if it can, which also serves what the program leaves running.
    pub fn new(command: &mut Command, library: &Path, lasting: Option<&Path>) -> io::Result<Self> {
        let prepare = |folder: &Path| {
            let entry = Entry(folder.join(ENTRY_NAME));
            if entry.library().is_some_and(|it| it == library) {
                Ok(())
            } else {
                entry.write(library)
            }
        };
        let (folder, temporary) = match lasting.filter(|folder| prepare(folder).is_ok()) {
            Some(folder) => (folder.to_owned(), None),
            None => {
                let parent = std::path::absolute(std::env::temp_dir())?;
                let temporary = TempDir::with_prefix_in("heddle-", parent)?;
                prepare(temporary.path())?;
                (temporary.path().to_owned(), Some(temporary))
            }
        };
        // Older versions of Khronos's loader need the final slash.
        command.env("OCL_ICD_VENDORS", folder.join("")).env_remove("OCL_ICD_FILENAMES");
        Ok(Self { _temporary: temporary })
    }

    /// What may have kept a program's loader from the library.
    pub fn possible_obstacle(&self) -> &'static str {
        "its loader did not see OCL_ICD_VENDORS"
    }
}
