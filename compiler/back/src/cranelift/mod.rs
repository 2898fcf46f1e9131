//! The portable back end: Cranelift, with 128-bit vectors.
//!
//! It runs without its own optimizer, which would undo the scheduler's order.

mod arithmetic;
mod link;
mod memory;
mod neon;
mod translate;

use std::sync::OnceLock;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{self, CallConv, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CompiledCode, Context};
use cranelift_entity::SecondaryMap;
use heddle_ir::Loc;
use heddle_target::{Convention, InstructionSet, Target};
use link::Linker;
use translate::STOP_BIT;

use crate::program::Program;
use crate::{Code, Error, Options, Places, Symbol, disassemble};

/// The return address and the frame pointer.
const LINKAGE_BYTES: usize = 16;

fn failed(error: impl std::fmt::Debug) -> Error {
    Error::Failed(format!("{error:?}"))
}

/// Code for this CPU's own architecture may use all that the CPU has.
pub fn isa_for(target: Target) -> Result<OwnedTargetIsa, Error> {
    if target.instruction_set != Target::host_baseline().instruction_set {
        return baseline_isa(target.instruction_set);
    }
    static HOST: OnceLock<Option<OwnedTargetIsa>> = OnceLock::new();
    let host = HOST.get_or_init(|| configure(cranelift_native::builder().ok()?).ok());
    host.clone().ok_or_else(|| Error::Failed("Cranelift does not know this CPU".into()))
}

/// With no extension of the architecture.
pub fn baseline_isa(instruction_set: InstructionSet) -> Result<OwnedTargetIsa, Error> {
    if instruction_set == Target::host_baseline().instruction_set {
        // Its calls of library functions must follow this system's convention.
        return configure(cranelift_native::builder_with_options(false).map_err(failed)?);
    }
    let triple = match instruction_set {
        InstructionSet::Neon => "aarch64-unknown-linux-gnu",
        _ => "x86_64-unknown-linux-gnu",
    };
    configure(isa::lookup_by_name(triple).map_err(failed)?)
}

fn configure(builder: isa::Builder) -> Result<OwnedTargetIsa, Error> {
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", "none"),
        ("enable_verifier", if cfg!(test) { "true" } else { "false" }),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
    ] {
        flags.set(name, value).map_err(failed)?;
    }
    builder.finish(settings::Flags::new(flags)).map_err(failed)
}

pub fn compile(program: &Program, isa: &dyn TargetIsa, options: &Options) -> Result<Code, Error> {
    let (mut linker, mut places) = (Linker::default(), Places::default());
    let (mut frames, mut spilled_bytes, mut text) = (SecondaryMap::new(), 0, Vec::new());
    let convention = match options.convention {
        Convention::Standard => CallConv::SystemV,
        Convention::Windows => CallConv::WindowsFastcall,
    };
    for unit in &program.units {
        let (function, stop_cell) = translate::run(unit, program.target, isa, convention);
        let mut context = Context::for_function(function);
        context.compile(isa, &mut ControlPlane::default()).map_err(|error| failed(error.inner))?;
        let code = context.take_compiled_code().expect("it has just been compiled");
        linker.add(unit.id, &context.func, &code)?;
        let start = linker.start(unit.id);
        add_places(&mut places, &unit.name, start, &code);

        let layout = code.buffer.frame_layout();
        let frame = layout.map_or(0, |layout| layout.frame_to_fp_offset);
        if let (Some(layout), Some(cell)) = (layout, stop_cell) {
            places.stops.cell = layout.stackslots[cell].offset as i32 - frame as i32;
        }
        frames[unit.id] = frame as usize + LINKAGE_BYTES;
        spilled_bytes +=
            (frame.saturating_sub(unit.stashes.frame_bytes) + unit.stashes.scalar_bytes) as usize;
        if options.disassemble {
            let read =
                if program.target.has_neon() { disassemble::aarch64 } else { disassemble::x86 };
            text.extend(read(code.code_buffer(), start, &places));
        }
    }
    Ok(Code {
        text: 0,
        entry: linker.start(program.entry),
        is_bound_to_process: linker.calls_library,
        image: linker.finish()?,
        stack_bytes: program.deepest_stack(frames),
        spilled_bytes,
        disassembly: options.disassemble.then_some(text),
        places,
    })
}

/// For a function that starts at this offset.
fn add_places(places: &mut Places, name: &str, start: usize, code: &CompiledCode) {
    let offsets = start..start + code.code_buffer().len();
    places.functions.push(Symbol { name: name.into(), offsets });
    places.add_line(start, Loc::NONE);
    for span in code.buffer.get_srclocs_sorted().iter().filter(|span| !span.loc.is_default()) {
        let (offset, loc) = (start + span.start as usize, Loc(span.loc.bits() & !STOP_BIT));
        places.add_line(offset, loc);
        if span.loc.bits() & STOP_BIT != 0 {
            places.stops.offsets.push((offset, loc));
        }
    }
}
