//! The report as people read it: the source with a note under each finding, the plans, and the
//! costliest lines.

use std::collections::BTreeSet;
use std::fmt::{Display, Formatter, Result};

use heddle_compiler::ir::Module;

use super::model::{AcrossBarriers, Cost, Finding, Kernel, Note, Region};
use crate::output::{join, printable};

/// How many lines without a note are shown around one with a note.
const CONTEXT: u32 = 5;
/// How many of the costliest lines are shown, the least share that they have, and their length.
const COSTLIEST: usize = 5;
const LEAST_SHARE: f64 = 0.03;
const QUOTED: usize = 72;
const BOLD: &str = "1";
const FAST: &str = "32";
const NEUTRAL: &str = "36";
const SLOW: &str = "1;33";

pub struct Text<'a> {
    kernel: &'a Kernel,
    module: &'a Module,
    coloured: bool,
}

impl<'a> Text<'a> {
    pub fn new(kernel: &'a Kernel, module: &'a Module, coloured: bool) -> Self {
        Self { kernel, module, coloured }
    }

    fn paint(&self, style: &str, text: &str) -> String {
        if self.coloured { format!("\x1b[{style}m{text}\x1b[0m") } else { text.to_owned() }
    }

    fn assumptions(&self, f: &mut Formatter) -> Result {
        let Kernel { name, backend, global, local, arguments, .. } = self.kernel;
        writeln!(f, "{} on {backend}", self.paint(BOLD, &format!("Kernel {name}")))?;
        let sizes = format!("--global {} --local {}", join(global, ","), join(local, ","));
        match &self.kernel.captured {
            Some(seen) => {
                writeln!(
                    f,
                    "  Captured: {} launches in {:.3} ms, from {}.",
                    seen.launches,
                    seen.nanos as f64 / 1e6,
                    seen.folder
                )?;
                writeln!(f, "  Assumes the arguments of those that took longest, and {sizes}.")?;
            }
            None => writeln!(f, "  Assumes {sizes}, and buffers that do not overlap.")?,
        }
        let known = arguments.iter().filter_map(|it| Some(format!("{} = {}", it.name, it.value?)));
        let unknown = arguments.iter().filter(|it| it.value.is_none()).map(|it| &it.name);
        let (known, unknown) = (join(known, ", "), join(unknown, ", "));
        if !known.is_empty() {
            writeln!(f, "  Known: {known}.")?;
        }
        if !unknown.is_empty() {
            writeln!(f, "  Unknown: {unknown}. A real launch knows these; pass --arg NAME=VALUE.")?;
        }
        Ok(())
    }

    fn lines(&self, name: &str) -> Vec<&str> {
        let file = self.module.files.iter().find(|it| it.name == name && !it.text.is_empty());
        file.map(|file| file.text.lines().collect()).unwrap_or_default()
    }

    fn costs(&self, f: &mut Formatter) -> Result {
        let shown = self.kernel.costs.iter().take(COSTLIEST).filter(|it| it.share >= LEAST_SHARE);
        for (index, Cost { file, line, share, advice }) in shown.enumerate() {
            if index == 0 {
                writeln!(f, "\n{}", self.paint(BOLD, "Costliest lines, by estimate"))?;
            }
            let text =
                self.lines(file).get((*line as usize).wrapping_sub(1)).copied().unwrap_or_default();
            let text: String = printable(text.trim()).chars().take(QUOTED).collect();
            writeln!(f, "  {:3.0}%  {file}:{line}  {text}", 100.0 * share)?;
            if let Some(advice) = advice {
                writeln!(f, "        {}", self.paint(SLOW, advice))?;
            }
        }
        Ok(())
    }

    /// `notes` are those of one file, in order.
    fn source(&self, f: &mut Formatter, notes: &[Note]) -> Result {
        let name = &notes[0].file;
        let lines = self.lines(name);
        let mut shown: BTreeSet<u32> = notes.iter().map(|note| note.line).collect();
        // The context stays out of the neighbouring functions, and of the comments between them.
        let starts_with = |line: u32, start: &str| {
            lines.get(line as usize - 1).is_some_and(|it| it.starts_with(start))
        };
        let ends_function = |line: u32| starts_with(line, "}");
        let is_outside =
            |line: u32| ["}", "//", "/*", " *"].iter().any(|start| starts_with(line, start));
        for line in shown.clone() {
            let above = (line.saturating_sub(CONTEXT).max(1)..line).rev();
            shown.extend(above.take_while(|&line| !is_outside(line)));
            let last = line.saturating_add(CONTEXT).min(lines.len() as u32);
            let below = (line.max(1)..last).take_while(|&line| !ends_function(line));
            shown.extend(below.map(|line| line + 1));
        }
        let room = shown.last().map_or(0, |last| last.to_string().len()) + 2;
        writeln!(f, "\n{}", self.paint(BOLD, name))?;
        let (mut notes, mut previous) = (notes.iter().peekable(), None);
        for number in shown {
            if previous.replace(number).is_some_and(|previous| previous + 1 < number) {
                writeln!(f, "{:room$} :", "")?;
            }
            let line = lines.get((number as usize).wrapping_sub(1)).copied().unwrap_or_default();
            let line = printable(line);
            writeln!(f, "{}", format!("{number:room$} | {line}").trim_end())?;
            while let Some(Note { column, finding, .. }) = notes.next_if(|it| it.line == number) {
                let before = line.chars().take(column.saturating_sub(1) as usize);
                let indent: String = before.map(|c| if c == '\t' { c } else { ' ' }).collect();
                let (style, words) = describe(finding);
                writeln!(f, "{:room$} | {indent}{}", "", self.paint(style, &format!("^ {words}")))?;
            }
        }
        Ok(())
    }

    fn region(&self, f: &mut Formatter, region: &Region) -> Result {
        let Region { number, lines, plan, reason, candidates } = region;
        let places = lines.iter().map(|(file, lines)| format!("{file}:{}", ranges(lines)));
        let places =
            if lines.is_empty() { String::new() } else { format!(" ({})", join(places, "; ")) };
        writeln!(f, "  Region {number}{places}")?;
        writeln!(f, "    {}: {reason}", self.paint(BOLD, &plan.text))?;
        let widths: BTreeSet<u8> = candidates.iter().map(|candidate| candidate.lanes).collect();
        let best =
            widths.iter().filter_map(|&lanes| candidates.iter().find(|it| it.lanes == lanes));
        let estimates = best.map(|best| format!("{:.2} at width {}", best.cycles, best.lanes));
        writeln!(f, "    estimated cycles per work-item: {}", join(estimates, ", "))
    }

    fn totals(&self, f: &mut Formatter) -> Result {
        let Kernel { regions, across_barriers, spilled_bytes, classes, .. } = self.kernel;
        let AcrossBarriers { recomputed, per_group, per_work_item } = across_barriers;
        if regions.iter().any(|region| region.number > 0) {
            writeln!(
                f,
                "  Values across barriers: {recomputed} recomputed, {per_group} kept per group, \
                 {per_work_item} per work-item"
            )?;
        }
        writeln!(f, "  Spills: {spilled_bytes} bytes of stack")?;
        let all = classes.iter().map(|share| share.values).sum::<usize>().max(1) as f64;
        let percent = |values: usize| 100.0 * values as f64 / all;
        let shares = classes.iter().map(|it| format!("{:.0}% {}", percent(it.values), it.class));
        writeln!(f, "  Values: {}", join(shares, ", "))
    }
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        self.assumptions(f)?;
        for notes in self.kernel.notes.chunk_by(|a, b| a.file == b.file) {
            self.source(f, notes)?;
        }
        writeln!(f, "\n{}", self.paint(BOLD, "Plans"))?;
        self.kernel.regions.iter().try_for_each(|region| self.region(f, region))?;
        self.totals(f)?;
        self.costs(f)
    }
}

fn describe(finding: &Finding) -> (&'static str, String) {
    let flow = |what: &str, divergent: bool| match divergent {
        true => (SLOW, format!("divergent {what}")),
        false => (FAST, format!("uniform {what}")),
    };
    let access = |what: &str, forms: &[&str]| {
        let slow = forms.iter().all(|form| matches!(*form, "gather" | "scatter" | "strided"));
        (if slow { SLOW } else { FAST }, format!("{what}: {}", forms.join(" or ")))
    };
    match finding {
        Finding::Variable { name, value, .. } => (NEUTRAL, format!("{name}: {value}")),
        Finding::Branch { divergent } => flow("branch", *divergent),
        Finding::Loop { divergent } => flow("loop", *divergent),
        Finding::Load { forms } => access("load", forms),
        Finding::Store { forms } => access("store", forms),
        Finding::Atomic => (SLOW, "atomic".to_owned()),
    }
}

/// Such as "3-5,9".
fn ranges(lines: &BTreeSet<u32>) -> String {
    let lines: Vec<u32> = lines.iter().copied().collect();
    let runs = lines.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    join(runs, ",")
}
