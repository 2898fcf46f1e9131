//! `heddle run`, and its table of kernels.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::ExitCode;

use heddle_runtime::os::child::end_like;
use heddle_runtime::profile::Record;

use crate::Result;
use crate::guest::{Guest, Journal};

pub const EXAMPLES: &str = "\
Examples:
  heddle run -- clinfo
  heddle run --profile -- python simulate.py
  heddle run --lanes 1 --threads 1 -- ./program input.dat";

#[derive(clap::Args)]
pub struct Options {
    /// End with a table of the kernels on stderr: launches, time, build time, width
    #[arg(long)]
    profile: bool,
    #[command(flatten)]
    guest: Guest,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    if !options.profile {
        return Ok(end_like(options.guest.run(&[])?));
    }
    let journal = Journal::new()?;
    let status = options.guest.run(&[("HEDDLE_PROFILE", journal.path())])?;
    let mut profile = Profile::default();
    for line in journal.lines() {
        Record::parse(&line).inspect(|&record| profile.add(record));
    }
    // The program's status matters more than a closed stderr.
    let _ = profile.write(&mut std::io::stderr());
    Ok(end_like(status))
}

/// Times are in nanoseconds.
#[derive(Default)]
struct Profile {
    programs: u64,
    program_time: u64,
    kernels: BTreeMap<String, Totals>,
}

#[derive(Default)]
struct Totals {
    launches: u64,
    time: u64,
    build_time: u64,
    /// The time spent at each width.
    widths: BTreeMap<u8, u64>,
}

impl Profile {
    fn add(&mut self, record: Record) {
        match record {
            Record::Program { nanos } => {
                self.programs += 1;
                self.program_time += nanos;
            }
            Record::Compile { kernel, nanos } => {
                self.kernels.entry(kernel.into()).or_default().build_time += nanos;
            }
            Record::Launch { kernel, nanos, lanes } => {
                let totals = self.kernels.entry(kernel.into()).or_default();
                totals.launches += 1;
                totals.time += nanos;
                *totals.widths.entry(lanes).or_default() += nanos;
            }
        }
    }

    fn write(&self, out: &mut impl Write) -> std::io::Result<()> {
        let ms = |nanos: u64| format!("{:.3} ms", nanos as f64 / 1e6);
        let mut kernels: Vec<(&String, &Totals)> = self.kernels.iter().collect();
        kernels.sort_by_key(|(_, totals)| std::cmp::Reverse(totals.time));
        let room = kernels.iter().map(|(name, _)| name.len()).fold("kernel".len(), usize::max);
        let mut row = |[name, launches, time, build, width]: [&str; 5]| {
            writeln!(out, "{name:room$}{launches:>10}{time:>16}{build:>14}{width:>7}")
        };
        if !kernels.is_empty() {
            row(["kernel", "launches", "time", "build", "width"])?;
        }
        for (name, Totals { launches, time, build_time, widths }) in &kernels {
            let width = widths.iter().max_by_key(|(_, time)| **time).map_or(1, |(lanes, _)| *lanes);
            row([name, &launches.to_string(), &ms(*time), &ms(*build_time), &width.to_string()])?;
        }
        let launched = if kernels.is_empty() { "; no kernel ran" } else { "" };
        let (count, time) = (self.programs, ms(self.program_time));
        writeln!(out, "Programs built: {count}, in {time}{launched}")
    }
}
