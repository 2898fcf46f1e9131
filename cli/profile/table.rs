//! A profile as people read it.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::{Profile, Ranked, Sum, Totals, by_time, purpose_name, transfer_name};
use crate::output::{join, printable};

/// How many kernels get details, and how many of their sizes and options are shown.
const DETAILED: usize = 10;
const SIZES_SHOWN: usize = 3;
const OPTIONS_SHOWN: usize = 8;

fn ms(nanos: u64) -> String {
    format!("{:.3} ms", nanos as f64 / 1e6)
}

impl Profile {
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let kernels = self.kernels();
        let room = kernels.iter().map(|it| it.label.len()).fold("transfer".len(), usize::max);
        let row = |[name, count, time, fourth, fifth]: [&str; 5]| {
            format!("{:room$}{count:>10}{time:>16}{fourth:>14}{fifth:>7}", printable(name))
        };
        if !kernels.is_empty() {
            writeln!(out, "{}", row(["kernel", "launches", "time", "build", "width"]))?;
        }
        for Ranked { label, totals, .. } in &kernels {
            let Sum { count, time } = totals.launches;
            let build: u64 = totals.compiles.values().map(|sum| sum.time).sum();
            let width = by_time(&totals.codes).first().map_or(1, |(code, _)| code.lanes);
            writeln!(
                out,
                "{}",
                row([label, &count.to_string(), &ms(time), &ms(build), &width.to_string()])
            )?;
        }

        if !self.transfers.is_empty() {
            writeln!(out, "\n{}", row(["transfer", "count", "time", "bytes", "GB/s"]))?;
        }
        for (&kind, &(Sum { count, time }, bytes)) in &self.transfers {
            let rate = format!("{:.1}", bytes as f64 / time.max(1) as f64);
            writeln!(
                out,
                "{}",
                row([
                    transfer_name(kind),
                    &count.to_string(),
                    &ms(time),
                    &bytes.to_string(),
                    &rate
                ])
            )?;
        }

        for ranked in kernels.iter().take(DETAILED) {
            writeln!(out, "\n{}", printable(&ranked.label))?;
            if let Some(difference) = self.difference(ranked, &kernels) {
                writeln!(out, "  program   {}", printable(&difference))?;
            }
            write_details(out, ranked.totals)?;
        }
        let (before, after) = if kernels.is_empty() { ("", "; no kernel ran") } else { ("\n", "") };
        writeln!(
            out,
            "{before}Programs built: {}, in {}{after}",
            self.builds.count,
            ms(self.builds.time)
        )
    }

    /// What sets a kernel apart from the others of its name, if there are any.
    fn difference(&self, own: &Ranked, all: &[Ranked]) -> Option<String> {
        let words = |it: &Ranked| {
            let options = self.options.get(&it.kernel.program).map_or("", |it| it);
            let joined = options.replace("-D ", "-D").replace("-I ", "-I");
            joined.split_whitespace().map(str::to_owned).collect::<Vec<String>>()
        };
        let others =
            all.iter().filter(|it| it.kernel.name == own.kernel.name && it.label != own.label);
        let others: Vec<Vec<String>> = others.map(words).collect();
        if others.is_empty() {
            return None;
        }
        let mut telling = words(own);
        telling.retain(|word| !others.iter().all(|other| other.contains(word)));
        let program = &own.kernel.program;
        let more = if telling.len() > OPTIONS_SHOWN { " ..." } else { "" };
        telling.truncate(OPTIONS_SHOWN);
        Some(if telling.is_empty() {
            program.clone()
        } else {
            format!("{program}, with {}{more}", telling.join(" "))
        })
    }
}

fn write_details(out: &mut impl Write, totals: &Totals) -> io::Result<()> {
    let mut sizes: BTreeMap<String, Sum> = BTreeMap::new();
    for (shape, &sum) in &totals.shapes {
        let text = format!("{} in groups of {}", join(&shape.global, ","), join(&shape.local, ","));
        sizes.entry(text).or_default().add(sum);
    }
    let share = |sum: Sum| {
        format!("{:.0}% of the time", 100.0 * sum.time as f64 / totals.launches.time.max(1) as f64)
    };
    for (index, (text, sum)) in by_time(&sizes).into_iter().take(SIZES_SHOWN).enumerate() {
        let heading = if index == 0 { "sizes" } else { "" };
        writeln!(out, "  {heading:10}{text}: {} of the launches, {}", sum.count, share(sum))?;
    }
    if sizes.len() > SIZES_SHOWN {
        writeln!(out, "  {:10}and {} more", "", sizes.len() - SIZES_SHOWN)?;
    }

    let compile = |(&purpose, sum): (_, &Sum)| {
        format!("{} {} ({})", sum.count, purpose_name(purpose), ms(sum.time))
    };
    let compiles = join(totals.compiles.iter().map(compile), ", ");
    writeln!(out, "  compiles  {}", if compiles.is_empty() { "none" } else { &compiles })?;
    if let Some(&(code, sum)) = by_time(&totals.codes).first() {
        writeln!(
            out,
            "  plan      {}, for {}:\n  {:10}{}",
            code.plan,
            share(sum),
            "",
            code.reason
        )?;
    }
    Ok(())
}
