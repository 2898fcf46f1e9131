//! Joins the functions that Cranelift has compiled into one image, and resolves their calls.
//!
//! Calls between them are relative, so the image runs at any address. Where a CPU lacks an
//! instruction, Cranelift calls a library function, whose address in this process is written in.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::{self as clif, ExternalName, LibCall};
use cranelift_codegen::{CompiledCode, FinalizedRelocTarget};
use heddle_ir::{FuncId, SecondaryMap};

use crate::Error;

const FUNCTION_ALIGNMENT: usize = 64;
/// A call on aarch64 has this many bits for its distance in instructions.
const ARM_CALL_BITS: u32 = 26;

#[derive(Default)]
pub struct Linker {
    image: Vec<u8>,
    starts: SecondaryMap<FuncId, usize>,
    calls: Vec<Call>,
    pub calls_library: bool,
}

struct Call {
    /// Where in the image its distance goes.
    at: usize,
    kind: Reloc,
    addend: i64,
    callee: FuncId,
}

impl Linker {
    pub fn add(
        &mut self,
        id: FuncId,
        func: &clif::Function,
        code: &CompiledCode,
    ) -> Result<(), Error> {
        let start = self.image.len().next_multiple_of(FUNCTION_ALIGNMENT);
        self.image.resize(start, 0);
        self.image.extend_from_slice(code.code_buffer());
        self.starts[id] = start;
        for reloc in code.buffer.relocs() {
            let (at, kind, addend) = (start + reloc.offset as usize, reloc.kind, reloc.addend);
            match reloc.target {
                FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => {
                    let callee = FuncId::from_u32(func.params.user_named_funcs()[name].index);
                    self.calls.push(Call { at, kind, addend, callee });
                }
                FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call))
                    if kind == Reloc::Abs8 =>
                {
                    let address = library_function(call)?.wrapping_add_signed(addend);
                    self.image[at..][..8].copy_from_slice(&address.to_le_bytes());
                    self.calls_library = true;
                }
                _ => return Err(unresolved(reloc)),
            }
        }
        Ok(())
    }

    pub fn start(&self, id: FuncId) -> usize {
        self.starts[id]
    }

    pub fn finish(mut self) -> Result<Vec<u8>, Error> {
        for Call { at, kind, addend, callee } in self.calls {
            let distance = self.starts[callee] as i64 + addend - at as i64;
            let word = self.image[at..].first_chunk_mut().expect("it lies in an instruction");
            *word = match (kind, i32::try_from(distance)) {
                (Reloc::X86CallPCRel4, Ok(distance)) => distance.to_le_bytes(),
                (Reloc::Arm64Call, Ok(distance))
                    if distance.abs() / 4 < 1 << (ARM_CALL_BITS - 1) =>
                {
                    let field = (distance / 4) as u32 % (1 << ARM_CALL_BITS);
                    (u32::from_le_bytes(*word) | field).to_le_bytes()
                }
                _ => return Err(unresolved((kind, distance))),
            };
        }
        Ok(self.image)
    }
}

fn unresolved(what: impl std::fmt::Debug) -> Error {
    Error::Failed(format!("cannot resolve {what:?}"))
}

/// The address of a C function that calls one of `libm`'s, which round alike on every system.
macro_rules! c_function {
    ($name:ident($($arg:ident),*) -> $float:ty) => {{
        extern "C" fn function($($arg: $float),*) -> $float {
            libm::$name($($arg),*)
        }
        function as *const () as u64
    }};
}

fn library_function(call: LibCall) -> Result<u64, Error> {
    Ok(match call {
        LibCall::FmaF32 => c_function!(fmaf(a, b, c) -> f32),
        LibCall::FmaF64 => c_function!(fma(a, b, c) -> f64),
        LibCall::CeilF32 => c_function!(ceilf(a) -> f32),
        LibCall::CeilF64 => c_function!(ceil(a) -> f64),
        LibCall::FloorF32 => c_function!(floorf(a) -> f32),
        LibCall::FloorF64 => c_function!(floor(a) -> f64),
        LibCall::TruncF32 => c_function!(truncf(a) -> f32),
        LibCall::TruncF64 => c_function!(trunc(a) -> f64),
        LibCall::NearestF32 => c_function!(roundevenf(a) -> f32),
        LibCall::NearestF64 => c_function!(roundeven(a) -> f64),
        other => return Err(unresolved(other)),
    })
}
