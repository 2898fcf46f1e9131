//! `heddle check`.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};

use heddle_report::{Finding, KernelFilter, Suppressions};
use heddle_runtime::os::child::end_like;
use heddle_runtime::profile::{Event, Record};

use crate::Result;
use crate::guest::{Guest, Journal};
use crate::output::cannot;

pub const EXAMPLES: &str = "\
Exits with 1 if anything was found, and otherwise as the program does.

Examples:
  heddle check -- ./program input.dat
  heddle check --json findings.json -- python -m pytest
  heddle check --kernel 'blur*' --suppress known.txt -- ./program
  heddle check --stop -- gdb ./program";

#[derive(clap::Args)]
pub struct Options {
    /// Also write the findings to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Also report racing writes of one value, as HEDDLE_CHECK_SAME_VALUE
    #[arg(long)]
    same_value: bool,
    /// Check only these kernels, and run the others at full speed. A name may hold * and ?
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    kernel: Vec<String>,
    /// Leave out the findings that a rule of this file matches
    #[arg(long, value_name = "FILE")]
    suppress: Option<PathBuf>,
    /// Raise SIGTRAP at each new finding, which stops a debugger there and else ends the program
    #[arg(long)]
    stop: bool,
    #[command(flatten)]
    guest: Guest,
}

#[derive(serde::Serialize)]
struct Document<'a> {
    findings: &'a [Finding],
    /// The indices of the findings that share each cause.
    causes: Vec<Vec<usize>>,
}

fn causes(findings: &[Finding]) -> Vec<Vec<usize>> {
    let mut causes: Vec<Vec<usize>> = Vec::new();
    for (index, finding) in findings.iter().enumerate() {
        match causes.iter_mut().find(|cause| finding.shares_cause(&findings[cause[0]])) {
            Some(cause) => cause.push(index),
            None => causes.push(vec![index]),
        }
    }
    causes
}

/// The file's path for any working directory. The driver could only ignore a bad file.
fn read_suppressions(path: &Path) -> Result<PathBuf> {
    let text = std::fs::read_to_string(path).map_err(cannot("read", path))?;
    Suppressions::parse(&text).map_err(|problem| format!("{}, {problem}", path.display()))?;
    Ok(std::path::absolute(path)?)
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let suppressions = options.suppress.as_deref().map(read_suppressions).transpose()?;
    // A file that cannot be written is better known before a long run.
    let create = |path: &PathBuf| std::fs::File::create(path).map_err(cannot("write", path));
    let json = options.json.as_ref().map(create).transpose()?;
    let (findings, status) = collect(options, suppressions.as_deref())?;
    if let Some((mut file, path)) = json.zip(options.json.as_ref()) {
        let document = Document { findings: &findings, causes: causes(&findings) };
        let text = serde_json::to_string_pretty(&document)? + "\n";
        file.write_all(text.as_bytes()).map_err(cannot("write", path))?;
    }
    if findings.is_empty() {
        return Ok(end_like(status));
    }
    // The exit code matters more than a closed stderr.
    let _ = summarize(&findings, status, &mut std::io::stderr());
    Ok(ExitCode::FAILURE)
}

fn collect(options: &Options, suppressions: Option<&Path>) -> Result<(Vec<Finding>, ExitStatus)> {
    let (report, profile, on) = (Journal::new()?, Journal::new()?, OsStr::new("1"));
    let mut variables = vec![
        ("HEDDLE_CHECK", on),
        ("HEDDLE_CHECK_REPORT", report.path()),
        ("HEDDLE_PROFILE", profile.path()),
    ];
    variables.extend(options.same_value.then_some(("HEDDLE_CHECK_SAME_VALUE", on)));
    variables.extend(options.stop.then_some(("HEDDLE_CHECK_STOP", on)));
    variables.extend(suppressions.map(|path| ("HEDDLE_CHECK_SUPPRESS", path.as_os_str())));
    let kernels = options.kernel.join(",");
    variables.extend((!kernels.is_empty()).then(|| ("HEDDLE_CHECK_KERNELS", OsStr::new(&kernels))));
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
    let filter = KernelFilter::parse(&kernels);
    let is_launch = |record: Record| matches!(record.event, Event::Launch { kernel, .. } if filter.admits(&kernel.name));
    if status.success() && findings.is_empty() && !profile.records().any(is_launch) {
        // Silence would pass for a clean result.
        let which = if kernels.is_empty() { "" } else { " of those names" };
        let _ = writeln!(std::io::stderr(), "heddle: no kernel{which} ran, so nothing was checked");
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
    for cause in causes(findings) {
        let first = &findings[cause[0]];
        if cause.len() > 1 {
            let on =
                first.variable.as_ref().map(|name| format!(" on '{name}'")).unwrap_or_default();
            let (count, kind) = (cause.len(), first.kind.name());
            writeln!(
                out,
                "heddle: these {count} may have one cause: [{kind}]{on}{}",
                first.in_kernel()
            )?;
        }
        cause.iter().try_for_each(|&index| writeln!(out, "{}", findings[index].tally()))?;
    }
    if status.success() { Ok(()) } else { writeln!(out, "heddle: the program ended with {status}") }
}
