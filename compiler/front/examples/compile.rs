//! Runs the front end alone on files, verifies its IR, and prints how long each took.
//!
//! `cargo run -p heddle-front --example compile -- [--ir] [--text] [--separate] [--repeat N] [OPTIONS] FILE...`

use std::process::ExitCode;
use std::time::{Duration, Instant};

use heddle_front::{Linkage, Options, Source};

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let mut args: Vec<String> = std::env::args().skip(1).collect();
    let mut flag = |name: &str| args.extract_if(.., |arg| arg == name).count() > 0;
    let (ir, text, separate) = (flag("--ir"), flag("--text"), flag("--separate"));
    let linkage = if separate { Linkage::Separate } else { Linkage::WholeProgram };
    let repeat = match args.iter().position(|arg| arg == "--repeat") {
        Some(at) => args.drain(at..at + 2).next_back().unwrap_or_default().parse()?,
        None => 1,
    };
    let (options, files): (Vec<String>, Vec<String>) =
        args.into_iter().partition(|arg| arg.starts_with('-'));
    let options = Options::parse(&options.join(" "))?;
    let mut status = ExitCode::SUCCESS;
    for name in &files {
        let bytes = std::fs::read(name)?;
        let mut best = Duration::MAX;
        let compile = |_| {
            let start = Instant::now();
            let result =
                heddle_front::compile(Source { name, bytes: &bytes }, &options, &[], linkage);
            best = best.min(start.elapsed());
            result
        };
        match (0..repeat).map(compile).reduce(|_, last| last).ok_or("nothing to repeat")? {
            Ok(compiled) => {
                eprintln!("{}{name}: {best:.2?}", compiled.log);
                if text {
                    print!("{}", compiled.preprocessed.text());
                }
                if ir {
                    print!("{}", compiled.module);
                }
                heddle_ir::verify::module(&compiled.module)?;
            }
            Err(failure) => {
                eprintln!("{failure}{name}: failed");
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}
