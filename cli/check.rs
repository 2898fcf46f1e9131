//! `heddle check`.

use std::ffi::OsStr;
use std::io::Write;
use std::path::PathBuf;
use std::process::{ExitCode, ExitStatus};

use heddle_report::Finding;
use heddle_runtime::os::child::end_like;
use heddle_runtime::profile::Record;

use crate::Result;
use crate::guest::{Guest, Journal};
use crate::output::cannot;

pub const EXAMPLES: &str = "\
Exits with 1 if anything was found, and otherwise as the program does.

Examples:
  heddle check -- ./program input.dat
  heddle check --json findings.json -- python -m pytest";

#[derive(clap::Args)]
pub struct Options {
    /// Also write the findings to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Also report racing writes of one value, as HEDDLE_CHECK_SAME_VALUE
    #[arg(long)]
    same_value: bool,
    #[command(flatten)]
    guest: Guest,
}

#[derive(serde::Serialize)]
struct Document<'a> {
    findings: &'a [Finding],
}

pub fn run(options: &Options) -> Result<ExitCode> {
    // A file that cannot be written is better known before a long run.
    let create = |path: &PathBuf| std::fs::File::create(path).map_err(cannot("write", path));
    let json = options.json.as_ref().map(create).transpose()?;
    let (findings, status) = collect(options)?;
    if let Some((mut file, path)) = json.zip(options.json.as_ref()) {
        let text = serde_json::to_string_pretty(&Document { findings: &findings })? + "\n";
        file.write_all(text.as_bytes()).map_err(cannot("write", path))?;
    }
    if findings.is_empty() {
        return Ok(end_like(status));
    }
    // The exit code matters more than a closed stderr.
    let _ = summarize(&findings, status, &mut std::io::stderr());
    Ok(ExitCode::FAILURE)
}

fn collect(options: &Options) -> Result<(Vec<Finding>, ExitStatus)> {
    let (report, profile, on) = (Journal::new()?, Journal::new()?, OsStr::new("1"));
    let mut variables = vec![
        ("HEDDLE_CHECK", on),
        ("HEDDLE_CHECK_REPORT", report.path()),
        ("HEDDLE_PROFILE", profile.path()),
    ];
    variables.extend(options.same_value.then_some(("HEDDLE_CHECK_SAME_VALUE", on)));
    let status = options.guest.run(&variables)?;
    let mut findings: Vec<Finding> = Vec::new();
    for line in report.lines() {
        // A process that was killed may have left half a line.
        let Ok(finding) = serde_json::from_str::<Finding>(&line) else { continue };
        match findings.iter_mut().find(|earlier| finding.repeats(earlier)) {
            Some(earlier) => earlier.count += finding.count,
            None => findings.push(finding),
        }
    }
    let is_launch = |line: String| matches!(Record::parse(&line), Some(Record::Launch { .. }));
    if status.success() && findings.is_empty() && !profile.lines().any(is_launch) {
        // Silence would pass for a clean result.
        let _ = writeln!(std::io::stderr(), "heddle: no kernel ran, so nothing was checked");
    }
    Ok((findings, status))
}

fn summarize(
    findings: &[Finding],
    status: ExitStatus,
    out: &mut impl Write,
) -> std::io::Result<()> {
    let plural = if findings.len() == 1 { "" } else { "s" };
    writeln!(out, "heddle: {} finding{plural}", findings.len())?;
    findings.iter().try_for_each(|finding| writeln!(out, "{}", finding.tally()))?;
    if status.success() { Ok(()) } else { writeln!(out, "heddle: the program ended with {status}") }
}
