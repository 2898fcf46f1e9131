//! Check mode: pairs of a faulty kernel and its correct look-alike, and silence on the cases.

use std::collections::BTreeSet;
use std::path::Path;

use heddle_kernels::host::Result;
use heddle_report::Finding;
use heddle_test_support::file_test::directives;
use heddle_test_support::{Config, child};
use tempfile::NamedTempFile;

/// Runs a file in another process, and gives what check mode finds.
pub fn findings(source: &str, config: Config) -> Result<Vec<Finding>> {
    let (file, report) = (NamedTempFile::new()?, NamedTempFile::new()?);
    std::fs::write(&file, source)?;
    let same_value = directives(source, "SAME-VALUE").count().to_string();
    let child = child::this_program()
        .args([crate::PRINT, &config.to_string()])
        .arg(file.path())
        .envs([("HEDDLE_CHECK", "1"), ("HEDDLE_CHECK_SAME_VALUE", &same_value)])
        .env("HEDDLE_CHECK_REPORT", report.path())
        .output()?;
    let printed = String::from_utf8_lossy(&child.stderr);
    if !child.status.success() {
        return Err(format!("{}: {printed}", child.status).into());
    }
    let lines = std::fs::read_to_string(&report)?;
    let findings =
        lines.lines().map(serde_json::from_str).collect::<serde_json::Result<Vec<Finding>>>()?;
    if !findings.iter().all(|finding| printed.contains(&finding.message)) {
        return Err(format!("not every finding is printed:\n{printed}").into());
    }
    Ok(findings)
}

fn text(findings: &[Finding]) -> String {
    findings.iter().map(Finding::to_string).collect()
}

pub fn silent(source: &str, config: Config) -> Result<()> {
    let found = findings(source, config)?;
    if found.is_empty() { Ok(()) } else { Err(format!("false report:\n{}", text(&found)).into()) }
}

pub fn case(path: &Path) -> Result<()> {
    silent(&std::fs::read_to_string(path)?, Config::DEFAULT)
}

pub fn pair(path: &Path) -> Result<()> {
    let source = std::fs::read_to_string(path)?;
    let want = directives(&source, "FINDS:").next().and_then(|it| it.split_once(": "));
    let (kind, message) = want.ok_or("there is no `// FINDS: KIND: TEXT` line")?;
    let marked = (1..).zip(source.lines()).filter(|(_, line)| line.ends_with("// HERE"));
    let marked: BTreeSet<u32> = marked.map(|(number, _)| number).collect();
    for config in [Config::DEFAULT, "cranelift".parse()?] {
        silent(&source, config)?;
        let found = findings(&format!("{source}// OPTIONS: -DFAULT\n"), config)?;
        let events = found.iter().flat_map(|finding| &finding.events);
        let lines: BTreeSet<u32> =
            events.filter_map(|event| Some(event.place.as_ref()?.line)).collect();
        let is_right = found.iter().all(|finding| finding.kind.name() == kind)
            && found.first().is_some_and(|finding| finding.message.contains(message));
        if !is_right || lines != marked {
            return Err(format!(
                "want {kind}: {message} on lines {marked:?}, got:\n{}",
                text(&found)
            )
            .into());
        }
    }
    Ok(())
}
