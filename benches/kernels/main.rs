//! Times the workloads of `kernels/` on Heddle and on other drivers, and prints ratios.
//!
//! Each driver runs in a process of its own, which prints one line for each workload.

mod chart;
mod report;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use clap::Parser;
use heddle_kernels::host::cl::{Platform, sys};
use heddle_kernels::host::{Result, timing};
use heddle_test_support::Config;

use crate::report::{Column, Sample};

/// Stands among the workloads for the launch latency.
const LATENCY: &str = "latency";

#[derive(Parser)]
#[command(after_help = "Example: cargo bench --bench kernels -- rodinia sobel --on default-1")]
struct Options {
    /// Run the workloads whose GROUP/NAME contains one of these [default: all]
    filters: Vec<String>,
    /// Heddle's configurations to set beside the default plan, such as cranelift-8 or default-1
    /// [default: every back end and width]
    #[arg(long, value_name = "CONFIG", value_delimiter = ',')]
    on: Vec<Config>,
    /// Another driver: the loader's first platform under a command, such as
    /// 'pocl=env OCL_ICD_VENDORS=/opt/pocl/vendors' [default: every other installed platform]
    #[arg(long, value_name = "NAME=COMMAND")]
    peer: Vec<String>,
    /// How long to repeat each workload
    #[arg(long, default_value_t = 0.2)]
    seconds: f64,
    /// Take the drivers in turn this many times, and keep each one's best
    #[arg(long, default_value_t = 1)]
    rounds: u32,
    /// Draw each workload's ratio to the best peer in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Measure in this process, on a configuration or on the installed platform of this index
    #[arg(long, value_name = "DRIVER")]
    measure: Option<String>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

/// How to start the process that measures one column.
struct Driver {
    wrapper: Vec<String>,
    measure: String,
    column: Column,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let result = match &options.measure {
        Some(driver) => measure(driver, &options),
        None => compare(&options),
    };
    result
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn measure(driver: &str, options: &Options) -> Result<()> {
    let context = match driver.parse::<usize>() {
        Ok(index) => {
            Platform::installed()?.get(index).ok_or("the loader has no such platform")?.context()
        }
        Err(_) => driver.parse::<Config>()?.context(),
    }?;
    println!("{LATENCY} {} 0", timing::launch_latency(&context)?.as_secs_f64());
    for entry in
        heddle_kernels::all().iter().filter(|entry| options.filters.contains(&entry.path()))
    {
        match timing::measure(
            &entry.make(),
            &context,
            Duration::try_from_secs_f64(options.seconds)?,
        ) {
            Ok(time) => {
                println!("{} {} {}", entry.path(), time.run.as_secs_f64(), time.cold.as_secs_f64())
            }
            Err(error) => {
                eprintln!("{} on {driver}: {error}", entry.path());
                println!("{} failed", entry.path());
            }
        }
    }
    Ok(())
}

fn drivers(options: &Options) -> Result<Vec<Driver>> {
    let driver = |name: &str, is_peer, wrapper: &str, measure: String| Driver {
        wrapper: wrapper.split_whitespace().map(str::to_owned).collect(),
        measure,
        column: Column::new(name, is_peer),
    };
    let others = if options.on.is_empty() { Config::compiled() } else { options.on.clone() };
    let configs =
        [Config::DEFAULT].into_iter().chain(others.into_iter().filter(|&it| it != Config::DEFAULT));
    let mut drivers: Vec<Driver> =
        configs.map(|config| driver(&config.to_string(), false, "", config.to_string())).collect();
    for peer in &options.peer {
        let (name, wrapper) = peer.split_once('=').ok_or("a peer is NAME=COMMAND")?;
        drivers.push(driver(name, true, wrapper, "0".to_owned()));
    }
    if options.peer.is_empty() {
        let installed =
            Platform::installed().inspect_err(|error| eprintln!("no other drivers: {error}"));
        for (index, platform) in installed.unwrap_or_default().into_iter().enumerate() {
            let name = platform.info(sys::CL_PLATFORM_NAME)?;
            if name != "Heddle" {
                drivers.push(driver(&name, true, "", index.to_string()));
            }
        }
    }
    Ok(drivers)
}

fn compare(options: &Options) -> Result<()> {
    let mut paths: Vec<String> = heddle_kernels::all().iter().map(|entry| entry.path()).collect();
    paths.retain(|path| {
        options.filters.is_empty() || options.filters.iter().any(|it| path.contains(it))
    });
    if paths.is_empty() {
        return Err("no workload matches".into());
    }
    let mut drivers = drivers(options)?;
    for round in 1..=options.rounds {
        for driver in &mut drivers {
            if std::io::stderr().is_terminal() {
                eprintln!("round {round} of {}: {}", options.rounds, driver.column.name);
            }
            driver.run(&paths, options.seconds)?;
        }
    }
    let columns: Vec<Column> = drivers.into_iter().map(|driver| driver.column).collect();
    report::print(&paths, &columns);
    if let Some(file) = &options.chart {
        let title = "How many times faster Heddle runs than the best peer";
        std::fs::write(file, chart::svg(title, &report::gains(&paths, &columns)))?;
    }
    match columns.iter().find(|column| !column.is_peer && column.has_failures()) {
        Some(column) => Err(format!("a workload failed on {}", column.name).into()),
        None => Ok(()),
    }
}

impl Driver {
    /// After a crash, a new process goes on with the next workload.
    fn run(&mut self, mut paths: &[String], seconds: f64) -> Result<()> {
        let program = std::env::current_exe()?.into_os_string();
        let words: Vec<_> = self.wrapper.iter().map(Into::into).chain([program]).collect();
        while !paths.is_empty() {
            let output = Command::new(&words[0])
                .args(&words[1..])
                .args(["--measure", &self.measure, "--seconds", &seconds.to_string()])
                .args(paths)
                .stderr(Stdio::inherit())
                .output()?;
            for line in String::from_utf8_lossy(&output.stdout).lines() {
                let (path, times) = line.split_once(' ').unwrap_or_default();
                let times = times
                    .split_once(' ')
                    .and_then(|(run, cold)| run.parse().ok().zip(cold.parse().ok()));
                let is_next = paths.first().is_some_and(|next| next == path);
                if is_next || path == LATENCY {
                    self.column.record(path, times.map(|(run, cold)| Sample { run, cold }));
                    paths = &paths[usize::from(is_next)..];
                }
            }
            if let Some((crashed, rest)) = paths.split_first() {
                eprintln!("{crashed} on {}: {}", self.column.name, output.status);
                self.column.record(crashed, None);
                paths = rest;
            }
        }
        Ok(())
    }
}
