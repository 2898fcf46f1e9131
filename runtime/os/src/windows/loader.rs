//! How OpenCL's loader finds a driver: by the values of a key in the registry.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use windows_registry::LOCAL_MACHINE;

pub const FILE_NAME: &str = "OpenCL.dll";
pub const HOW_TO_GET_ONE: &str = "graphics drivers bring one, and so do Khronos's OpenCL SDK and conda-forge's khronos-opencl-icd-loader";
/// Those that make a loader look elsewhere than at the system's entries.
pub const FOLDER_VARIABLES: &[&str] = &[];
pub const IF_UNREGISTERED: &str = "run `heddle install` as administrator; without those rights, `heddle run` needs no registration";
pub const IF_REFUSED: &str = "end the programs that use the driver and try as administrator, \
    or use `heddle run`";

/// Each value is named by a library's path, and is zero if that is to be loaded.
const VENDORS: &str = r"SOFTWARE\Khronos\OpenCL\Vendors";
const DRIVER_NAME: &str = "heddle_icd.dll";

/// Where the system's copy of a driver goes.
pub fn system_libraries() -> PathBuf {
    std::env::var_os("ProgramFiles").map_or(r"C:\Program Files".into(), PathBuf::from)
}

/// The place where a loader reads the path of Heddle's library.
#[derive(PartialEq, Eq)]
pub struct Entry(PathBuf);

impl Entry {
    pub fn system() -> Self {
        Self(Path::new("HKEY_LOCAL_MACHINE").join(VENDORS))
    }

    /// `None` where loaders read no folders.
    pub fn in_folder(_folder: &Path) -> Option<Self> {
        None
    }

    pub fn name(&self) -> &Path {
        &self.0
    }

    pub fn library(&self) -> Option<PathBuf> {
        let key = LOCAL_MACHINE.open(VENDORS).ok()?;
        let mut paths = key.values().ok()?.map(|(name, _)| PathBuf::from(name));
        paths.find(|path| path.ends_with(DRIVER_NAME))
    }

    pub fn write(&self, library: &Path) -> io::Result<()> {
        let key = LOCAL_MACHINE.create(VENDORS).map_err(to_io)?;
        key.set_u32(library.to_string_lossy(), 0).map_err(to_io)
    }

    pub fn remove(&self) -> io::Result<()> {
        let library = self.library().ok_or(io::ErrorKind::NotFound)?;
        let key = LOCAL_MACHINE.options().write().open(VENDORS).map_err(to_io)?;
        key.remove_value(library.to_string_lossy()).map_err(to_io)
    }
}

/// The system's own code is the low half of an `HRESULT`, and only that tells the error's kind.
fn to_io(error: impl Into<io::Error>) -> io::Error {
    let error = error.into();
    error.raw_os_error().map_or(error, |code| io::Error::from_raw_os_error(code & 0xffff))
}

/// Leads one program's loader to a library. That then lists it first, before the registry's drivers.
pub struct Redirection;

impl Redirection {
    pub fn new(command: &mut Command, library: &Path, _lasting: Option<&Path>) -> io::Result<Self> {
        command.env("OCL_ICD_FILENAMES", library);
        Ok(Self)
    }

    /// What may have kept a program's loader from the library.
    pub fn possible_obstacle(&self) -> &'static str {
        "it ran as administrator, where the loader ignores OCL_ICD_FILENAMES and needs `heddle install`"
    }
}
