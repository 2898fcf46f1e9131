//! `heddle info`.

use std::io::Write;
use std::process::ExitCode;

use heddle_kernels::host::cl::{Platform, sys};
use heddle_runtime::Settings;
use heddle_runtime::os::loader::{FOLDER_VARIABLES, IF_UNREGISTERED};

use crate::loader::{self, Site};
use crate::{Result, driver};

pub fn run() -> Result<ExitCode> {
    let platform = Platform::linked()?;
    let device = platform.context()?;
    let library = driver::beside_command().map(|path| path.display().to_string());
    let mut rows = vec![
        ("Version", device.device_info(sys::CL_DEVICE_VERSION)?),
        ("Device", device.device_info(sys::CL_DEVICE_NAME)?),
        ("Back end", Settings::from_environment().backend_in_use().name().to_owned()),
        ("Threads", heddle_runtime::device::threads().to_string()),
        ("Driver", library.unwrap_or_else(|| "inside this command".to_owned())),
        ("Loader", system_loader(&platform.info(sys::CL_PLATFORM_NAME)?)?),
    ];
    if let Some(site) = Site::active() {
        let bytes = driver::bytes()?;
        for entry in &site.entries {
            let state = match entry.library() {
                Some(library) if driver::holds(&library, &bytes) => "registers this driver",
                Some(_) => "is out of date; run `heddle install`",
                None => "is missing; run `heddle install`",
            };
            rows.push(("Environment", format!("{} {state}", entry.name().display())));
        }
    }
    for (label, value) in rows {
        writeln!(std::io::stdout(), "{label:13}{value}")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn system_loader(own_name: &str) -> Result<String> {
    if !loader::system_has_one() {
        return Ok(loader::missing());
    }
    let platforms = Platform::installed()?.into_iter();
    let names: Vec<String> = platforms.flat_map(|it| it.info(sys::CL_PLATFORM_NAME)).collect();
    let found = if names.is_empty() { "no driver".to_owned() } else { names.join(", ") };
    if names.iter().any(|name| name == own_name) {
        return Ok(format!("the system's finds {found}"));
    }
    let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let fix = match FOLDER_VARIABLES.iter().copied().find(is_set) {
        Some(name) => format!(
            "unset {name}, or run `heddle install --vendors \"${name}\"`; `heddle run` needs no registration"
        ),
        None => IF_UNREGISTERED.to_owned(),
    };
    Ok(format!("the system's does not find Heddle (it finds {found})\n{:13}{fix}", "Fix"))
}
