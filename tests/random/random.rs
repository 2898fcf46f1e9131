//! Runs random, well-defined kernels on the interpreter and on every back end and width, and
//! reduces each disagreement to a small file test.

mod counting;
mod expr;
mod fast_math;
mod generator;
mod idiom;
mod image;
mod index;
mod lanes;
mod launch;
mod memory;
mod modern;
mod params;
mod program;
mod shared;
mod stmt;
mod theme;
mod tile;
mod tree;
mod types;
mod waits;
mod worker;
mod wraps;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use clap::Parser;
use heddle_kernels::host::{Result, Rng};
use heddle_test_support::Config;
use heddle_test_support::file_test::directives;

use crate::theme::{Demands, Theme};
use crate::worker::{CHECKED, Failure, PATIENCE, PEER, STEPPED, Worker};

/// Reducing a hang takes long, so a reduction stops after this.
const REDUCTION_TIME: Duration = Duration::from_secs(90);
/// While a hang is reduced, a kernel that takes this long counts as one.
const SHORT_PATIENCE: Duration = Duration::from_secs(3);
/// Another driver takes far longer to build, so by default it sees one kernel in this many.
const PEER_PERIOD: u64 = 50;
/// Each seed of a random plan takes a context.
const PLAN_SEEDS: u64 = 61;

#[derive(Parser)]
struct Options {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// Stop after this many kernels
    #[arg(long, default_value_t = 100_000)]
    count: u64,
    /// Stop after this long
    #[arg(long)]
    seconds: Option<u64>,
    /// Stop after reducing this many failures
    #[arg(long, default_value_t = 5)]
    failures: usize,
    /// What to compare with the interpreter: configurations such as avx2-16, `default@` for a plan
    /// drawn anew for each kernel, `checked` for check mode, `stepped` for a debugger's build, and `peer` for another installed platform [default: every back end and width, random
    /// plans, check mode, stepping, and at times the peer]
    #[arg(long, value_delimiter = ',')]
    on: Vec<String>,
    /// Run each kernel on only this many of them, to try more kernels in the time
    #[arg(long)]
    sample: Option<usize>,
    /// Give every kernel these themes
    #[arg(long, value_delimiter = ',')]
    with: Vec<Theme>,
    /// Give no kernel these themes
    #[arg(long, value_delimiter = ',')]
    without: Vec<Theme>,
    /// How many kernels to run at once
    #[arg(long, default_value_t = 1)]
    jobs: usize,
    /// The folder for the reduced tests
    #[arg(long, default_value = "target/random")]
    out: PathBuf,
    /// Only print the first kernel
    #[arg(long)]
    print: bool,
    /// Only run this file test
    #[arg(long)]
    file: Option<PathBuf>,
    #[arg(long, hide = true)]
    serve: bool,
}

struct Campaign {
    options: Options,
    has_peer: bool,
    start: Instant,
    next: AtomicU64,
    done: AtomicU64,
    failures: Mutex<Vec<u64>>,
    /// The kinds of those that were reduced. A panic is reduced once for each place.
    reduced: Mutex<Vec<String>>,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if options.serve {
        return worker::serve().map(|()| ExitCode::SUCCESS);
    }
    if options.on.is_empty() && !options.print {
        Config::report_untested();
    }
    let campaign = Campaign {
        has_peer: options.on.is_empty() && worker::peer().is_some(),
        start: Instant::now(),
        next: options.from.into(),
        done: 0.into(),
        failures: Mutex::default(),
        reduced: Mutex::default(),
        options,
    };
    let passed = match &campaign.options {
        Options { print: true, from, .. } => {
            print!("{}", campaign.program(*from).text());
            true
        }
        Options { file: Some(path), .. } => campaign.run_file(&std::fs::read_to_string(path)?)?,
        _ => campaign.run()?,
    };
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The configurations that a test asks for itself.
fn also_on(text: &str) -> Vec<String> {
    directives(text, "ALSO-ON:").flat_map(str::split_whitespace).map(str::to_owned).collect()
}

impl Campaign {
    fn drivers(&self, seed: u64) -> Vec<String> {
        if !self.options.on.is_empty() {
            let with_seed = |name: &String| match name.split_once('@') {
                Some((before, after)) if !after.starts_with(|c: char| c.is_ascii_digit()) => {
                    format!("{before}@{}{after}", seed % PLAN_SEEDS)
                }
                _ => name.clone(),
            };
            return self.options.on.iter().map(with_seed).collect();
        }
        let peer = (self.has_peer && seed.is_multiple_of(PEER_PERIOD)).then(|| PEER.to_owned());
        let drawn = [2 * seed, 2 * seed + 1].map(|seed| Config::drawn(seed % PLAN_SEEDS));
        let configs = [&Config::compiled(), drawn.as_flattened()].concat();
        configs
            .iter()
            .map(Config::to_string)
            .chain([CHECKED, STEPPED].map(str::to_owned))
            .chain(peer)
            .collect()
    }

    fn sampled_drivers(&self, seed: u64) -> Vec<String> {
        let (mut drivers, mut rng) = (self.drivers(seed), Rng::new(!seed));
        while self.options.sample.is_some_and(|sample| drivers.len() > sample.max(1)) {
            drivers.remove(rng.below(drivers.len()));
        }
        drivers
    }

    fn program(&self, seed: u64) -> program::Program {
        let Options { on, with, without, .. } = &self.options;
        let portable = seed.is_multiple_of(PEER_PERIOD) || on.iter().any(|driver| driver == PEER);
        generator::generate(seed, &Demands { with, without, portable })
    }

    /// Tries each driver on its own.
    fn verdicts(&self, worker: &mut Worker, text: &str, seed: u64) -> Result<Vec<Failure>> {
        let drivers = [self.drivers(seed), also_on(text)].concat();
        let verdicts = drivers.into_iter().map(|driver| worker.check(text, &[driver]));
        verdicts.filter_map(Result::transpose).collect()
    }

    fn run_file(&self, text: &str) -> Result<bool> {
        let failures = self.verdicts(&mut Worker::default(), text, 0)?;
        failures.iter().for_each(|it| println!("{}: {} {}", it.driver, it.kind, it.detail));
        Ok(failures.is_empty())
    }

    fn run(&self) -> Result<bool> {
        std::thread::scope(|scope| {
            let jobs: Vec<_> =
                (0..self.options.jobs).map(|_| scope.spawn(|| self.work())).collect();
            jobs.into_iter().try_for_each(|job| job.join().expect("a job does not panic"))
        })?;
        let failures = self.failures.lock().unwrap();
        let sampled =
            self.options.sample.map_or(String::new(), |count| format!(" ({count} for each)"));
        println!(
            "{} kernels from seed {} in {:.0?} on {}: {} failed {failures:?}",
            self.done.load(Ordering::Relaxed),
            self.options.from,
            self.start.elapsed(),
            self.drivers(0).join(", ") + &sampled,
            failures.len(),
        );
        Ok(failures.is_empty())
    }

    fn work(&self) -> Result<()> {
        let (options, mut worker) = (&self.options, Worker::default());
        loop {
            let seed = self.next.fetch_add(1, Ordering::Relaxed);
            if seed - options.from >= options.count
                || options.seconds.is_some_and(|seconds| self.start.elapsed().as_secs() >= seconds)
                || self.reduced.lock().unwrap().len() >= options.failures
            {
                return Ok(());
            }
            let text = self.program(seed).text();
            match worker.check(&text, &[self.sampled_drivers(seed), also_on(&text)].concat())? {
                None => {}
                // Other drivers have faults of their own, so theirs count only when asked for.
                Some(Failure { driver, kind, .. })
                    if driver == PEER && (kind != "wrong" || self.has_peer) =>
                {
                    println!("seed {seed}: {kind} on the peer, which is not counted as a failure");
                }
                Some(failure) => {
                    self.failures.lock().unwrap().push(seed);
                    if !(failure.kind.contains(':')
                        && self.reduced.lock().unwrap().contains(&failure.kind))
                    {
                        self.reduced.lock().unwrap().push(failure.kind.clone());
                        self.report(&mut worker, seed, &failure)?;
                    }
                }
            }
            let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
            if done.is_multiple_of(5000) {
                println!("{done} kernels in {:.0?}", self.start.elapsed());
            }
        }
    }

    /// Reduces a failure, and saves it as a file test.
    fn report(&self, worker: &mut Worker, seed: u64, failure: &Failure) -> Result<()> {
        let (start, drivers) = (Instant::now(), [failure.driver.clone()]);
        // A cut may break the build, so a build error is kept only if its message stays.
        let message = |failure: &Failure| {
            Some(failure.detail.split_once("error: ")?.1.lines().next()?.to_owned())
        };
        let is_alike = |other: Failure| {
            (&other.driver, &other.kind, message(&other))
                == (&failure.driver, &failure.kind, message(failure))
        };
        let patience = if failure.kind == "hang" { SHORT_PATIENCE } else { PATIENCE };
        let reduced = self.program(seed).reduce(|text| {
            start.elapsed() < REDUCTION_TIME
                && worker
                    .check_within(patience, text, &drivers)
                    .ok()
                    .flatten()
                    .is_some_and(is_alike)
        });
        let (text, path) = (reduced.text(), self.options.out.join(format!("seed-{seed}.cl")));
        let also = format!("// ALSO-ON: {}\n", failure.driver);
        let text = if failure.driver.contains('@') { also + &text } else { text };
        std::fs::create_dir_all(&self.options.out)?;
        std::fs::write(&path, &text)?;

        let failures =
            if failure.kind == "hang" { Vec::new() } else { self.verdicts(worker, &text, seed)? };
        let first = failures.first().unwrap_or(failure);
        let mut drivers: Vec<&str> =
            failures.iter().chain([failure]).map(|it| &*it.driver).collect();
        drivers.sort_unstable();
        drivers.dedup();
        let detail: Vec<&str> = first.detail.lines().take(4).collect();
        println!(
            "{}: {} on {}\n  {}",
            path.display(),
            first.kind,
            drivers.join(", "),
            detail.join("\n  ")
        );
        Ok(())
    }
}
