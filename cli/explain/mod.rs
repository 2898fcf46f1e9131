//! `heddle explain`.

mod advice;
mod model;
mod text;

use std::io::Write;
use std::process::ExitCode;

use heddle_compiler::Stage;

use crate::Result;
use crate::launch::{LaunchFlags, Subject};
use crate::output::takes_colour;
use crate::source::Input;

pub const EXAMPLES: &str = "\
Examples:
  heddle explain kernel.cl
  heddle explain gemm.cl --kernel gemm --global 512,512 --local 16,16 --arg n=512
  heddle explain kernel.cl --json
  heddle run --capture seen -- ./program && heddle explain seen";

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    input: Input,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    launch: LaunchFlags,
}

pub fn run(Options { input, json, launch }: &Options) -> Result<ExitCode> {
    let Subject { program, launches } = Subject::of(input, launch)?;
    let module = input.quotable(&program);
    let (mut out, mut kernels) = (std::io::stdout(), Vec::new());
    for launch in launches {
        let kernel = model::Kernel::new(&launch, launch.compile(Stage::Explanation)?);
        if !json {
            let text = text::Text::new(&kernel, &module, takes_colour(&out));
            write!(out, "{}{text}", if kernels.is_empty() { "" } else { "\n" })?;
        }
        kernels.push(kernel);
    }
    if *json {
        writeln!(out, "{}", serde_json::to_string_pretty(&model::Document { kernels })?)?;
    }
    Ok(ExitCode::SUCCESS)
}
