//! What the driver's records add up to. Times are in nanoseconds.

mod table;
mod timeline;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use heddle_runtime::profile::{Code, Event, KernelName, Purpose, Record, Shape, TransferKind};
pub use timeline::Timeline;

#[derive(Default)]
pub struct Profile {
    builds: Sum,
    /// By program.
    options: BTreeMap<String, String>,
    kernels: BTreeMap<KernelName, Totals>,
    /// Each with its bytes.
    transfers: BTreeMap<TransferKind, (Sum, u64)>,
}

#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub count: u64,
    pub time: u64,
}

impl Sum {
    fn add(&mut self, other: Self) {
        (self.count, self.time) = (self.count + other.count, self.time + other.time);
    }
}

#[derive(Default)]
pub struct Totals {
    pub launches: Sum,
    pub shapes: BTreeMap<Shape, Sum>,
    codes: BTreeMap<Code, Sum>,
    compiles: BTreeMap<Purpose, Sum>,
}

pub struct Ranked<'a> {
    /// Its name, and if others have that too, its rank among those: `blur#2`.
    pub label: String,
    pub kernel: &'a KernelName,
    pub totals: &'a Totals,
}

/// The one with the most time first.
pub fn by_time<K>(sums: &BTreeMap<K, Sum>) -> Vec<(&K, Sum)> {
    let mut all: Vec<(&K, Sum)> = sums.iter().map(|(key, &sum)| (key, sum)).collect();
    all.sort_by_key(|(_, sum)| Reverse(sum.time));
    all
}

impl Profile {
    pub fn add(&mut self, record: &Record) {
        let one = Sum { count: 1, time: record.nanos };
        match &record.event {
            Event::Build => self.builds.add(one),
            Event::Executable { program, options } => {
                _ = self.options.insert(program.clone(), options.clone())
            }
            Event::Compile { kernel, purpose } => {
                self.totals(kernel).compiles.entry(*purpose).or_default().add(one)
            }
            Event::Launch { kernel, shape, code } => {
                let totals = self.totals(kernel);
                totals.launches.add(one);
                totals.shapes.entry(shape.clone()).or_default().add(one);
                totals.codes.entry(code.clone()).or_default().add(one);
            }
            Event::Transfer { kind, bytes } => {
                let (sum, all_bytes) = self.transfers.entry(*kind).or_default();
                sum.add(one);
                *all_bytes += bytes;
            }
        }
    }

    fn totals(&mut self, kernel: &KernelName) -> &mut Totals {
        self.kernels.entry(kernel.clone()).or_default()
    }

    /// The one with the most time first.
    pub fn kernels(&self) -> Vec<Ranked<'_>> {
        let mut kernels: Vec<(&KernelName, &Totals)> = self.kernels.iter().collect();
        kernels.sort_by_key(|(_, totals)| Reverse(totals.launches.time));
        let mut ranked = Vec::new();
        for (index, &(kernel, totals)) in kernels.iter().enumerate() {
            let namesakes = |among: &[(&KernelName, &Totals)]| {
                among.iter().filter(|it| it.0.name == kernel.name).count()
            };
            let label = match namesakes(&kernels) {
                1 => kernel.name.clone(),
                _ => format!("{}#{}", kernel.name, namesakes(&kernels[..=index])),
            };
            ranked.push(Ranked { label, kernel, totals });
        }
        ranked
    }
}

fn purpose_name(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Quick => "quick",
        Purpose::Needed => "for a launch",
        Purpose::Better => "in place of hurried code",
        Purpose::Specialized => "for recurring values",
        Purpose::Trial => "for a trial",
    }
}

fn transfer_name(kind: TransferKind) -> &'static str {
    match kind {
        TransferKind::Write => "write",
        TransferKind::Read => "read",
        TransferKind::Copy => "copy",
        TransferKind::Fill => "fill",
    }
}
