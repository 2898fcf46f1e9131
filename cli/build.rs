//! `heddle build`.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use heddle_compiler::{Annotations, Stage};
use heddle_runtime::Program;

use crate::launch::{LaunchFlags, Subject};
use crate::output::cannot;
use crate::source::Input;
use crate::{Result, capture};

pub const EXAMPLES: &str = "\
Examples:
  heddle build kernel.cl -DTILE=16 -I include -cl-fast-relaxed-math
  heddle build kernel.cl --emit asm --kernel blur --global 1920,1080
  heddle build kernel.cl --emit binary -o kernel.bin";

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    input: Input,
    /// The stage to write [default: none, only diagnostics]
    #[arg(long, value_name = "STAGE")]
    emit: Option<Emit>,
    /// Write it here instead of to stdout
    #[arg(short, long, value_name = "FILE", requires = "emit")]
    output: Option<PathBuf>,
    #[command(flatten)]
    launch: LaunchFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Emit {
    /// The whole program as IR text, which clCreateProgramWithIL takes
    Ir,
    /// Each kernel after vectorization
    VectorIr,
    /// Each kernel's machine code
    Asm,
    /// The whole program, for clCreateProgramWithBinary
    Binary,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let Options { input, emit, output, launch } = options;
    let program = || -> Result<Program> {
        if let Some(folder) = input.capture()? {
            let hottest = &capture::kernels(folder, launch.kernel.as_deref())?[0];
            return Ok(hottest.load(folder, Annotations::Drop)?.0);
        }
        let program = input.load(Annotations::Drop)?;
        if launch.kernel.is_some() {
            input.kernels(&program, launch.kernel.as_deref())?;
        }
        Ok(program)
    };
    let bytes = match emit {
        None => return program().map(|_| ExitCode::SUCCESS),
        Some(Emit::Ir) => program()?.ir_text().expect("an executable").into_bytes(),
        Some(Emit::VectorIr) => kernels(options, Stage::VectorIr)?.into_bytes(),
        Some(Emit::Asm) => kernels(options, Stage::Assembly)?.into_bytes(),
        Some(Emit::Binary) => program()?.binary(),
    };
    match output.as_ref().filter(|path| path.as_os_str() != "-") {
        Some(path) if path.canonicalize().is_ok_and(|it| is_input(options, it)) => {
            return Err(format!("{} is the input; pass another --output", path.display()).into());
        }
        Some(path) => std::fs::write(path, bytes).map_err(cannot("write", path))?,
        None if *emit == Some(Emit::Binary) && std::io::stdout().is_terminal() => {
            return Err("a binary does not belong on a terminal; pass --output FILE".into());
        }
        None => std::io::stdout().write_all(&bytes)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn is_input(options: &Options, canonical: PathBuf) -> bool {
    canonical.is_file() && options.input.file.canonicalize().is_ok_and(|input| input == canonical)
}

fn kernels(options: &Options, stage: Stage) -> Result<String> {
    let mut text = String::new();
    for launch in Subject::of(&options.input, &options.launch)?.launches {
        let (report, range) = (launch.compile(stage)?, launch.range);
        let (name, dims) = (&launch.kernel.info().name, range.dims as usize);
        let (global, local) = (&range.global[..dims], &range.local[..dims]);
        text += &format!("; kernel {name}, global size {global:?}, local size {local:?}\n");
        text += if stage == Stage::Assembly { &report.assembly } else { &report.vector_ir };
    }
    Ok(text)
}
