//! `heddle run`.

use std::fs::File;
use std::path::PathBuf;
use std::process::ExitCode;

use heddle_runtime::os::child::end_like;

use crate::Result;
use crate::capture;
use crate::guest::{Guest, Journal};
use crate::output::cannot;
use crate::profile::{Profile, Timeline};

pub const EXAMPLES: &str = "\
Examples:
  heddle run -- clinfo
  heddle run --profile --timeline trace.json -- python simulate.py
  heddle run --capture seen -- ./program && heddle explain seen
  heddle run --lanes 1 --threads 1 -- ./program input.dat";

#[derive(clap::Args)]
pub struct Options {
    /// End with tables on stderr: each kernel's launches, time, compiles and plan, and the transfers
    #[arg(long)]
    profile: bool,
    /// Write all launches, transfers and compiles to this file, for ui.perfetto.dev
    #[arg(long, value_name = "FILE")]
    timeline: Option<PathBuf>,
    /// Save each kernel's source, options and launches in this folder, for explain, build and verify
    #[arg(long, value_name = "DIR")]
    capture: Option<PathBuf>,
    #[command(flatten)]
    guest: Guest,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    if !options.profile && options.timeline.is_none() && options.capture.is_none() {
        return Ok(end_like(options.guest.run(&[])?));
    }
    // What cannot be written is better known before a long run.
    let folder = options.capture.as_deref().map(capture::prepare).transpose()?;
    let create = |path: &PathBuf| File::create(path).map_err(cannot("write", path));
    let trace = options.timeline.as_ref().map(create).transpose()?;

    let journal = Journal::new()?;
    let mut variables = vec![("HEDDLE_PROFILE", journal.path())];
    variables.extend(folder.as_ref().map(|folder| ("HEDDLE_CAPTURE", folder.as_os_str())));
    let status = options.guest.run(&variables)?;

    let (mut profile, mut timeline) = (Profile::default(), Timeline::default());
    for record in journal.records() {
        profile.add(&record);
        if trace.is_some() {
            timeline.add(record);
        }
    }
    if options.profile {
        // The program's status matters more than a closed stderr.
        let _ = profile.write(&mut std::io::stderr());
    }
    if let (Some(file), Some(path)) = (trace, &options.timeline) {
        timeline.write(&profile, file).map_err(cannot("write", path))?;
    }
    if let Some(folder) = &folder {
        capture::write_launches(folder, &profile)?;
    }
    Ok(end_like(status))
}
