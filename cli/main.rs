//! The `heddle` command. Each subcommand is a module with its `Options` and a `run`.

mod build;
mod capture;
mod check;
mod demo;
mod driver;
mod explain;
mod guest;
mod info;
mod install;
mod launch;
mod loader;
mod output;
mod packages;
mod profile;
mod run;
mod settings;
mod source;
mod verify;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use heddle_kernels::host::Result;

const EXAMPLES: &str = "\
Examples:
  heddle demo                  run and time sample kernels
  heddle run -- clinfo         run a program on Heddle, with nothing registered
  heddle check -- ./program    find races and bad accesses in its kernels
  heddle install               let every OpenCL program find Heddle
  heddle explain kernel.cl     see what was vectorized, and how";

/// An OpenCL driver for CPUs
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run sample kernels, check them, compare one lane with vectors, and save their pictures
    Demo(demo::Options),
    /// Run a program with Heddle as its only OpenCL driver
    #[command(after_help = run::EXAMPLES)]
    Run(run::Options),
    /// Run a program, and report races, bad accesses and uninitialized data in its kernels
    #[command(after_help = check::EXAMPLES)]
    Check(check::Options),
    /// Register the driver with an ICD loader, beside any others
    #[command(after_help = install::EXAMPLES)]
    Install(install::Options),
    /// Remove what `install` wrote
    #[command(after_help = install::EXAMPLES)]
    Uninstall(install::Options),
    /// Show the device, the back end, and whether the loader finds Heddle
    Info,
    /// Compile a file, show its diagnostics, and write any stage of it
    #[command(after_help = build::EXAMPLES)]
    Build(build::Options),
    /// Show a kernel's source with what the compiler found on each line
    #[command(after_help = explain::EXAMPLES)]
    Explain(explain::Options),
    /// Prove that kernels have no data race and no barrier divergence, on any input
    #[command(after_help = verify::EXAMPLES)]
    Verify(verify::Options),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(heddle completions bash)")]
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Demo(options) => demo::run(&options),
        Command::Run(options) => run::run(&options),
        Command::Check(options) => check::run(&options),
        Command::Install(options) => install::install(&options),
        Command::Uninstall(options) => install::uninstall(&options),
        Command::Info => info::run(),
        Command::Build(options) => build::run(&options),
        Command::Explain(options) => explain::run(&options),
        Command::Verify(options) => Ok(verify::run(&options)),
        Command::Completions { shell } => completions(shell),
    };
    result.unwrap_or_else(|error| {
        // A reader that has seen enough, such as `head`, needs no message.
        if error.downcast_ref().is_none_or(|it: &io::Error| it.kind() != io::ErrorKind::BrokenPipe)
        {
            eprintln!("heddle: {error}");
        }
        ExitCode::FAILURE
    })
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "heddle", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
