//! `heddle install` and `heddle uninstall`.
//!
//! The driver is copied, so a registration outlives the command that made it. A loader's entry
//! is ours if it names that copy; any other is left alone.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use heddle_runtime::os::files::{Access, replace_public};
use heddle_runtime::os::loader::{Entry, IF_REFUSED};

use crate::loader::{self, Site};
use crate::output::cannot;
use crate::{Result, driver, packages};

pub const EXAMPLES: &str = "\
Without a flag, this acts on the conda or pyopencl environment that holds the command or is active,
and otherwise on the system.

Examples:
  heddle install
  sudo \"$(which heddle)\" install --system
  heddle uninstall --env ~/venvs/science";

const OTHER_WAYS: &str = "use `heddle run -- PROGRAM`, or `heddle install --system`";

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Options {
    /// The system's loader, which takes root or an administrator
    #[arg(long)]
    system: bool,
    /// The conda environment, or the Python environment with pyopencl, in this folder
    #[arg(long, value_name = "DIR")]
    env: Option<PathBuf>,
    /// This folder of .icd files, for OCL_ICD_VENDORS
    #[arg(long, value_name = "DIR")]
    vendors: Option<PathBuf>,
}

impl Options {
    fn check_supported(&self) -> Result<()> {
        match self.env.as_ref().or(self.vendors.as_ref()).map(|folder| Entry::in_folder(folder)) {
            Some(None) => {
                Err(format!("this system's loader reads no folders; {OTHER_WAYS}").into())
            }
            _ => Ok(()),
        }
    }

    fn site(&self) -> Result<Site> {
        Ok(match (&self.env, &self.vendors) {
            (Some(prefix), _) => {
                Site::in_environment(&fs::canonicalize(prefix).map_err(cannot("open", prefix))?)
            }
            (_, Some(folder)) => {
                Site::in_vendors(&fs::canonicalize(folder).map_err(cannot("open", folder))?)
            }
            _ if self.system => Site::system(),
            _ => Site::active().unwrap_or_else(Site::system),
        })
    }
}

pub fn install(options: &Options) -> Result<ExitCode> {
    options.check_supported()?;
    if let Some(folder) = &options.vendors {
        fs::create_dir_all(folder).map_err(refused("create", folder))?;
    }
    let site = options.site()?;
    let unreached = site.environment.as_deref().map(packages::unreached).unwrap_or_default();
    let names = Vec::from_iter(unreached).join(", ");
    if site.entries.is_empty() {
        return Err(match names.as_str() {
            "" => "the environment has no OpenCL loader; install pyopencl in it first".into(),
            _ => format!("a registration in the environment would not reach {names}; {OTHER_WAYS}"),
        }
        .into());
    }
    register(&site)?;
    if !names.is_empty() {
        writeln!(io::stdout(), "This does not reach {names}; {OTHER_WAYS}")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn register(site: &Site) -> Result<()> {
    let (bytes, mut out) = (driver::bytes()?, io::stdout());
    let mut missing = Vec::new();
    for entry in &site.entries {
        match entry.library().filter(|library| *library != site.library) {
            None => missing.push(entry),
            Some(library) if driver::holds(&library, &bytes) => {
                writeln!(out, "{} already registers this driver", entry.name().display())?;
            }
            Some(_) => {
                let entry = entry.name().display();
                return Err(format!("{entry} registers another copy; remove that first").into());
            }
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    let is_new = !site.library.exists();
    replace_public(&site.library, &bytes, Access::AllRun)
        .map_err(refused("write", &site.library))?;
    for entry in &missing {
        if let Err(error) = entry.write(&site.library) {
            if is_new {
                remove(site)?;
            }
            return Err(refused("write", entry.name())(error).into());
        }
    }
    for path in missing.into_iter().map(Entry::name).chain([site.library.as_path()]) {
        writeln!(out, "Wrote {}", path.display())?;
    }
    if site.entries == Site::system().entries && !loader::system_has_one() {
        eprintln!("heddle: {}", loader::missing());
    }
    Ok(())
}

pub fn uninstall(options: &Options) -> Result<ExitCode> {
    options.check_supported()?;
    let (site, mut out) = (options.site()?, io::stdout());
    let removed = remove(&site)?;
    for path in &removed {
        writeln!(out, "Removed {}", path.display())?;
    }
    if removed.is_empty() {
        writeln!(out, "Nothing to remove: there is no {}", site.library.display())?;
    }
    for entry in site.entries.iter().filter(|entry| entry.library().is_some()) {
        writeln!(out, "Kept {}, which `heddle install` did not write", entry.name().display())?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Gives the names of what it removed.
fn remove(site: &Site) -> Result<Vec<&Path>> {
    let mut removed = Vec::new();
    for entry in &site.entries {
        if entry.library().is_some_and(|library| library == site.library) {
            entry.remove().map_err(refused("remove", entry.name()))?;
            removed.push(entry.name());
        }
    }
    if site.library.exists() {
        fs::remove_file(&site.library).map_err(refused("remove", &site.library))?;
        removed.push(&site.library);
    }
    if let Some(folder) = site.library.parent().filter(|_| !removed.is_empty()) {
        // This fails, as it should, if the folder holds anything else.
        let _ = fs::remove_dir(folder);
    }
    Ok(removed)
}

fn refused(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> String {
    move |error| match error.kind() {
        io::ErrorKind::PermissionDenied => cannot(verb, path)(error) + "; " + IF_REFUSED,
        _ => cannot(verb, path)(error),
    }
}
