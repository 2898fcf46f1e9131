//! The `heddle` command.

mod demo;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// An OpenCL driver for CPUs
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run sample kernels, check them, compare one lane with vectors, and save their pictures
    Demo(demo::Options),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Demo(options) => demo::run(&options),
    };
    result.unwrap_or_else(|error| {
        eprintln!("heddle: {error}");
        ExitCode::FAILURE
    })
}
