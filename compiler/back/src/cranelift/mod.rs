//! The portable back end: Cranelift, with 128-bit vectors.
//!
//! It runs without its own optimizer, which would undo the scheduler's order.
#![allow(unsafe_code)]

mod arithmetic;
mod memory;
mod translate;

use std::io;
use std::ops::Range;
use std::sync::OnceLock;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CompiledCode, Context};
use cranelift_entity::{EntityRef, SecondaryMap};
use cranelift_jit::{BranchProtection, JITBuilder, JITMemoryKind, JITMemoryProvider, JITModule};
use cranelift_module::{Module, ModuleReloc, ModuleResult};

use crate::pages::Mapping;
use crate::program::{Program, Unit};
use crate::{Code, Error, Options, disassemble};

/// The return address and the frame pointer.
const LINKAGE_BYTES: usize = 16;
/// More than the alignment of a function, and than the stub that a far call may add.
const SLACK: usize = 64;

/// The addresses of a writable [`Mapping`] that no function has yet. Its owner seals and frees it.
struct Unused(Range<usize>);

impl JITMemoryProvider for Unused {
    fn allocate(&mut self, size: usize, align: u64, _: JITMemoryKind) -> io::Result<*mut u8> {
        let start = self.0.start.next_multiple_of(align as usize);
        if start + size > self.0.end {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        self.0.start = start + size;
        Ok(start as *mut u8)
    }

    unsafe fn free_memory(&mut self) {}

    fn finalize(&mut self, _: BranchProtection) -> ModuleResult<()> {
        Ok(())
    }
}

fn failed(error: impl std::fmt::Debug) -> Error {
    Error::Failed(format!("{error:?}"))
}

pub fn configure(builder: isa::Builder) -> Result<OwnedTargetIsa, Error> {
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

fn host() -> Result<OwnedTargetIsa, Error> {
    static HOST: OnceLock<Option<OwnedTargetIsa>> = OnceLock::new();
    let host = HOST.get_or_init(|| configure(cranelift_native::builder().ok()?).ok());
    host.clone().ok_or(Error::Unavailable(crate::Target::Cranelift))
}

/// The number under which the module knows a function.
fn module_id(id: heddle_ir::FuncId) -> cranelift_module::FuncId {
    cranelift_module::FuncId::new(id.index())
}

/// A function's machine code, and what it refers to.
pub fn compile_unit(
    unit: &Unit,
    isa: &dyn TargetIsa,
    options: &Options,
) -> Result<(CompiledCode, Vec<ModuleReloc>), Error> {
    let mut context = Context::for_function(translate::run(unit, isa));
    context.set_disasm(options.disassemble && isa.name() != "x64");
    context.compile(isa, &mut ControlPlane::default()).map_err(|error| failed(error.inner))?;
    let code = context.take_compiled_code().expect("it has just been compiled");
    let reloc = |reloc| ModuleReloc::from_mach_reloc(reloc, &context.func, module_id(unit.id));
    let relocs = code.buffer.relocs().iter().map(reloc).collect();
    Ok((code, relocs))
}

pub fn compile(program: &Program, options: &Options) -> Result<Code, Error> {
    let isa = host()?;
    let compiled: Vec<_> = program
        .units
        .iter()
        .map(|unit| compile_unit(unit, &*isa, options))
        .collect::<Result<_, _>>()?;
    // One mapping keeps the functions together, so that one range covers them.
    let sizes =
        compiled.iter().map(|(code, relocs)| code.code_buffer().len() + SLACK * (1 + relocs.len()));
    let size: usize = sizes.sum();
    let mapping = Mapping::writable(size).map_err(Error::Memory)?;
    let mut builder = JITBuilder::with_isa(isa.clone(), cranelift_module::default_libcall_names());
    builder.memory_provider(Box::new(Unused(mapping.start()..mapping.start() + size)));
    let mut module = JITModule::new(builder);
    for _ in 0..program.declared {
        module.declare_anonymous_function(&translate::helper_signature(&*isa)).map_err(failed)?;
    }
    let (mut frames, mut spilled_bytes, mut text) = (SecondaryMap::new(), 0, String::new());
    for (unit, (code, relocs)) in program.units.iter().zip(&compiled) {
        module
            .define_function_bytes(module_id(unit.id), SLACK as u64, code.code_buffer(), relocs)
            .map_err(failed)?;
        let frame = code.buffer.frame_layout().map_or(0, |layout| layout.frame_to_fp_offset);
        frames[unit.id] = frame as usize + LINKAGE_BYTES;
        spilled_bytes +=
            (frame.saturating_sub(unit.stashes.frame_bytes) + unit.stashes.scalar_bytes) as usize;
        if options.disassemble {
            text += &code.vcode.clone().unwrap_or_else(|| disassemble::x86(code.code_buffer(), 0));
        }
    }
    module.finalize_definitions().map_err(failed)?;
    mapping.seal().map_err(Error::Memory)?;
    let address = |id| module.get_finalized_function(module_id(id)) as usize;
    // The entry is the first in the mapping.
    let entry = address(program.entry);
    let ends = program
        .units
        .iter()
        .zip(&compiled)
        .map(|(unit, (code, _))| address(unit.id) + code.code_buffer().len());
    Ok(Code {
        entry,
        range: entry..ends.fold(entry, usize::max),
        _pages: mapping,
        stack_bytes: program.deepest_stack(frames),
        spilled_bytes,
        disassembly: options.disassemble.then_some(text),
    })
}
