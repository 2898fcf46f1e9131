//! The benchmark kernels. Internal to Heddle: nothing here is a stable interface.
//!
//! A folder has the sources of a group, and in `mod.rs` a *workload* for each: seeded inputs, launches
//! and a check of the results. One run of a workload takes a few milliseconds.

mod classic;
mod general;
pub mod host;
mod imaging;
mod materials;
mod polybench;
mod rodinia;

use bytemuck::Pod;

use crate::host::job::{BufferId, Job, Outputs};
use crate::host::{Result, Rng};

/// The unit roundoff of `float`.
const EPSILON: f64 = 1.0 / (1 << 24) as f64;

/// A workload that has not been set up yet.
#[derive(Clone, Copy)]
pub struct Entry {
    /// The folder of its source in `kernels/`.
    pub group: &'static str,
    pub name: &'static str,
    source: &'static str,
    define: fn(&mut Workload, &mut Rng),
}

/// Lists the functions that define workloads, each named as its source file is.
macro_rules! entries {
    ($group:literal: $($name:ident),* $(,)?) => {
        pub(super) const ENTRIES: &[super::Entry] = &[$(super::Entry {
            group: $group,
            name: stringify!($name),
            source: include_str!(concat!(stringify!($name), ".cl")),
            define: $name,
        }),*];
    };
}
use entries;

pub fn all() -> Vec<Entry> {
    let suites = [rodinia::ENTRIES, polybench::ENTRIES, imaging::ENTRIES].concat();
    [classic::ENTRIES, general::ENTRIES, &suites, materials::ENTRIES].concat()
}

impl Entry {
    /// As `group/name`.
    pub fn path(&self) -> String {
        format!("{}/{}", self.group, self.name)
    }

    /// Makes the inputs and computes the expected results.
    pub fn make(&self) -> Workload {
        let mut workload = Workload { job: Job::new(self.source), checks: Vec::new(), draw: None };
        (self.define)(&mut workload, &mut Rng::named(self.name));
        workload
    }
}

pub struct Picture {
    pub width: usize,
    /// RGBA, row by row.
    pub pixels: Vec<[u8; 4]>,
}

type Reader<T> = Box<dyn Fn(&Outputs) -> T>;

pub struct Workload {
    pub job: Job,
    checks: Vec<Reader<Result<()>>>,
    draw: Option<Reader<Picture>>,
}

impl Workload {
    pub fn check(&self, outputs: &Outputs) -> Result<()> {
        self.checks.iter().try_for_each(|check| check(outputs))
    }

    pub fn picture(&self, outputs: &Outputs) -> Option<Picture> {
        self.draw.as_ref().map(|draw| draw(outputs))
    }

    /// Requires each element of a buffer of `T` to be within `tolerance` of its wanted value.
    fn expect<T: Pod + Into<f64>>(
        &mut self,
        id: BufferId,
        want: &[impl Copy + Into<f64>],
        tolerance: f64,
    ) {
        let want = want.iter().map(|&value| value.into()).enumerate().collect();
        self.expect_at::<T>(id, want, tolerance, 0.0);
    }

    /// As [`Self::expect`] for the elements at some indices, of which a share may be `outliers`.
    fn expect_at<T: Pod + Into<f64>>(
        &mut self,
        id: BufferId,
        want: Vec<(usize, f64)>,
        tolerance: f64,
        outliers: f64,
    ) {
        self.checks.push(Box::new(move |outputs| {
            compare(&outputs.get::<T>(id), &want, tolerance, outliers)
        }));
    }
}

fn compare<T: Copy + Into<f64>>(
    got: &[T],
    want: &[(usize, f64)],
    tolerance: f64,
    outliers: f64,
) -> Result<()> {
    let is_close = |&(index, want): &(usize, f64)| (got[index].into() - want).abs() <= tolerance;
    let misses: Vec<_> = want.iter().filter(|pair| !is_close(pair)).collect();
    if misses.len() as f64 <= outliers * want.len() as f64 {
        return Ok(());
    }
    let (count, total, &(index, want)) = (misses.len(), want.len(), misses[0]);
    Err(format!("{count} of {total} differ; [{index}] is {}, want {want}", got[index].into())
        .into())
}

/// Builds the arguments of a launch: buffers, `usize` for an `int`, `f32`, `f64` and `Arg`.
macro_rules! args {
    ($($arg:expr),* $(,)?) => { vec![$($crate::host::job::Arg::from($arg)),*] };
}
use args;

/// Floats that are integers below `limit` in size, so that sums are exact in any order.
fn small_integers(rng: &mut Rng, len: usize, limit: i64) -> Vec<f32> {
    rng.vec(len, |rng| rng.range(1 - limit..limit) as f32)
}

/// `count` random indices below `len`, each with its wanted value.
fn sample(
    rng: &mut Rng,
    count: usize,
    len: usize,
    want: impl Fn(usize) -> f64,
) -> Vec<(usize, f64)> {
    rng.vec(count, |rng| rng.below(len)).into_iter().map(|index| (index, want(index))).collect()
}

fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

/// The index of the cell at an offset from cell `index` of a grid, with clamped borders.
fn neighbour(index: usize, [width, height]: [usize; 2], dx: isize, dy: isize) -> usize {
    let x = (index % width).saturating_add_signed(dx).min(width - 1);
    (index / width).saturating_add_signed(dy).min(height - 1) * width + x
}

/// The product of row-major matrices, the second of which has `columns`.
fn product(a: &[f32], b: &[f32], columns: usize) -> Vec<f32> {
    let rows = a.chunks(b.len() / columns).flat_map(|row| {
        let mut sums = vec![0.0; columns];
        for (&factor, other) in row.iter().zip(b.chunks(columns)) {
            sums.iter_mut().zip(other).for_each(|(sum, value)| *sum += factor * value);
        }
        sums
    });
    rows.collect()
}

fn transpose(matrix: &[f32], columns: usize) -> Vec<f32> {
    (0..columns).flat_map(|column| matrix[column..].iter().step_by(columns).copied()).collect()
}
