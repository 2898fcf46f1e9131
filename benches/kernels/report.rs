//! The tables. The first column is Heddle's default plan, and the others are ratios to it.

use std::collections::BTreeMap;

use heddle_kernels::host::timing::geometric_mean;

use crate::LATENCY;

/// In seconds.
#[derive(Clone, Copy)]
pub struct Sample {
    pub run: f64,
    pub cold: f64,
}

pub struct Column {
    pub name: String,
    pub is_peer: bool,
    /// `None` for a workload that failed in any round.
    samples: BTreeMap<String, Option<Sample>>,
}

impl Column {
    pub fn new(name: &str, is_peer: bool) -> Self {
        Self { name: name.to_owned(), is_peer, samples: BTreeMap::new() }
    }

    pub fn record(&mut self, path: &str, sample: Option<Sample>) {
        let best = self.samples.entry(path.to_owned()).or_insert(sample);
        *best = best
            .zip(sample)
            .map(|(a, b)| Sample { run: a.run.min(b.run), cold: a.cold.min(b.cold) });
    }

    fn figure(&self, path: &str, figure: fn(Sample) -> f64) -> Option<f64> {
        self.samples.get(path).copied().flatten().map(figure)
    }

    pub fn has_failures(&self) -> bool {
        self.samples.values().any(Option::is_none)
    }
}

pub fn print(paths: &[String], columns: &[Column]) {
    println!("Times are those of Heddle's default plan. A ratio above 1 means that it is faster.");
    table("run, ms", paths, columns, |sample| 1e3 * sample.run);
    table("cold build, ms", paths, columns, |sample| 1e3 * sample.cold);
    table("launch and finish, us", &[LATENCY.to_owned()], columns, |sample| 1e6 * sample.run);
}

fn best_peer(columns: &[Column], path: &str, figure: fn(Sample) -> f64) -> Option<f64> {
    let peers = columns.iter().filter(|column| column.is_peer);
    peers.filter_map(|column| column.figure(path, figure)).reduce(f64::min)
}

/// The ratio of each workload's run to that of the best peer.
pub fn gains<'a>(paths: &'a [String], columns: &[Column]) -> Vec<(&'a str, f64)> {
    let run = |sample: Sample| sample.run;
    let gain = |path: &str| Some(best_peer(columns, path, run)? / columns[0].figure(path, run)?);
    paths.iter().filter_map(|path| Some((&**path, gain(path)?))).collect()
}

fn table(title: &str, paths: &[String], columns: &[Column], figure: fn(Sample) -> f64) {
    let has_peers = columns.iter().any(|column| column.is_peer);
    let names = columns.iter().map(|column| &*column.name);
    let names: Vec<&str> = names.chain(has_peers.then_some("best peer")).collect();
    let line = |label: &str, cells: &[String]| {
        let cells =
            cells.iter().zip(&names).map(|(cell, name)| format!(" {cell:>0$}", name.len().max(8)));
        println!("{label:28}{}", cells.collect::<String>());
    };
    let figures = |label: &str, row: &[Option<f64>]| {
        let cell = |(index, value): (usize, &Option<f64>)| match value {
            Some(value) => format!("{value:.2}{}", if index == 0 { "" } else { "x" }),
            None => "failed".to_owned(),
        };
        line(label, &row.iter().enumerate().map(cell).collect::<Vec<_>>());
    };
    let row = |path: &String| -> Vec<Option<f64>> {
        let time = |column: &Column| column.figure(path, figure);
        let best = best_peer(columns, path, figure);
        let others = columns[1..].iter().map(time).chain(has_peers.then_some(best));
        let base = time(&columns[0]);
        [base].into_iter().chain(others.map(|other| Some(other? / base?))).collect()
    };
    let means = |label: &str, paths: &[String]| {
        let mean = |index: usize| geometric_mean(paths.iter().filter_map(|path| row(path)[index]));
        figures(label, &(0..names.len()).map(mean).collect::<Vec<_>>());
    };

    println!();
    line(title, &names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>());
    let groups: Vec<_> =
        paths.chunk_by(|a, b| a.split('/').next() == b.split('/').next()).collect();
    for group in &groups {
        group.iter().for_each(|path| figures(path, &row(path)));
        if group.len() > 1 {
            means("  geometric mean", group);
        }
    }
    if groups.len() > 1 {
        means("geometric mean of all", paths);
    }
}
