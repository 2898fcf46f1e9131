//! From a kernel to machine code: the optimizer, and then the back end of the target that it chose.

use std::fmt::Write;

use heddle_back::{Code, TextLine};
use heddle_ir::{Loc, Module};
use heddle_opt::explain::{self, Explanation};
use heddle_opt::facts::Input;
use heddle_opt::pipeline::{self, Output, Summary};
use heddle_opt::plan::Request;
use heddle_opt::regions::keep::Kept;

use crate::link::LinkError;

/// The kernel passes a limit. The text says which.
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error(transparent)]
    Link(#[from] LinkError),
    #[error(transparent)]
    Optimizer(#[from] heddle_opt::limits::Error),
    #[error(transparent)]
    BackEnd(#[from] heddle_back::Error),
}

pub struct Compiled {
    /// Its entry is that of the optimizer's [`Output`].
    pub code: Code,
    pub summary: Summary,
}

/// The request names the target. Needs a stack of several MiB.
pub fn compile(input: Input, request: &Request) -> Result<Compiled, CompileError> {
    let output = pipeline::run(input, request)?.output;
    log::trace!("{}", vector_ir(&output));
    let compiled = emit(output, request, log::log_enabled!(log::Level::Trace))?;
    log::trace!("{}", assembly(&compiled.code, input.module));
    Ok(compiled)
}

fn emit(
    Output { functions, entry, summary }: Output,
    request: &Request,
    disassemble: bool,
) -> Result<Compiled, CompileError> {
    let options = heddle_back::Options {
        disassemble,
        frame_pointers: request.frame_pointers,
        convention: request.convention,
        ..Default::default()
    };
    Ok(Compiled {
        code: heddle_back::compile(functions, entry, summary.target, &options)?,
        summary,
    })
}

/// What a kernel would be compiled to.
pub struct Report {
    pub summary: Summary,
    /// The vectorized functions, after comments that give the decisions.
    pub vector_ir: String,
    /// From [`Stage::Assembly`] on.
    pub assembly: String,
    pub spilled_bytes: usize,
    /// At [`Stage::Explanation`].
    pub explanation: Explanation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    VectorIr,
    Assembly,
    Explanation,
}

/// Like [`compile`] up to `stage`, for people to read.
pub fn inspect(input: Input, request: &Request, stage: Stage) -> Result<Report, CompileError> {
    let (output, explanation) = match stage {
        Stage::Explanation => explain::run(input, request)?,
        _ => (pipeline::run(input, request)?.output, Explanation::default()),
    };
    let (summary, vector_ir) = (output.summary.clone(), vector_ir(&output));
    let mut report =
        Report { summary, vector_ir, assembly: String::new(), spilled_bytes: 0, explanation };
    if stage != Stage::VectorIr {
        let code = emit(output, request, true)?.code;
        (report.assembly, report.spilled_bytes) =
            (assembly(&code, input.module), code.spilled_bytes);
    }
    Ok(report)
}

/// The instructions, each with its file and line as a comment where those change.
fn assembly(code: &Code, module: &Module) -> String {
    let line_of = |loc: Loc| module.position(loc).map(|at| (at.file as usize, at.line));
    let (mut all, mut last) = (String::new(), None);
    for TextLine { loc, text } in code.disassembly.iter().flatten() {
        let _ = match line_of(*loc).filter(|&line| last.replace(line) != Some(line)) {
            Some((file, line)) => writeln!(all, "{text:64} ; {}:{line}", module.files[file].name),
            None => writeln!(all, "{text}"),
        };
    }
    all
}

fn vector_ir(output: &Output) -> String {
    let Summary { decisions, regions, kept: Kept { recomputed, group_slots, item_slots }, .. } =
        &output.summary;
    let mut text = String::new();
    // Writing to a string cannot fail.
    if *regions > 1 {
        let _ = writeln!(
            text,
            "; {regions} regions; across barriers: {recomputed} recomputed, {group_slots} per group, {item_slots} per work-item"
        );
    }
    for decision in decisions {
        let _ = writeln!(text, "; region {}: {}", decision.key.region, decision.chosen.plan);
    }
    for function in output.functions.values() {
        let _ = write!(text, "{function}");
    }
    text
}
