//! A launch on the interpreter. Each task is a work-group.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;

use heddle_ir::abi::{ImageDescriptor, NdRange};
use heddle_ir::{ParamKind, interp};

use super::argument::descriptor_bytes;
use super::printf;
use crate::{Argument, Error, Kernel};

pub struct Interpreted {
    program: Arc<interp::Program>,
    range: NdRange,
    /// The value of each parameter of the kernel's function.
    words: Vec<u64>,
    /// Aggregates and image descriptors. It is never resized, since `words` point into it.
    _pointees: Vec<u8>,
}

impl Interpreted {
    pub fn new(kernel: &Kernel, range: NdRange, arguments: &[Argument]) -> Result<Self, Error> {
        let params = &kernel.info().params;
        let room = params.iter().map(|param| match param.kind {
            ParamKind::Aggregate { size, align } => size as usize + align as usize,
            ParamKind::Image(..) => size_of::<ImageDescriptor>() + align_of::<ImageDescriptor>(),
            _ => 0,
        });
        let mut pointees: Vec<u8> = Vec::with_capacity(room.sum());
        let mut words = Vec::new();
        for (argument, param) in arguments.iter().zip(params) {
            words.push(match (argument, param.kind) {
                (Argument::Bytes(bytes), ParamKind::Aggregate { align, .. }) => {
                    append(&mut pointees, bytes, align as usize)
                }
                (Argument::Image(image), _) => {
                    append(&mut pointees, &descriptor_bytes(image), align_of::<ImageDescriptor>())
                }
                _ => argument.bits(),
            });
        }
        Ok(Self { program: kernel.interpreted()?, range, words, _pointees: pointees })
    }

    pub fn tasks(&self) -> u64 {
        self.range.groups().iter().product()
    }

    /// # Safety
    /// As for [`Launch::run`](super::Launch::run), and this is a launch of `kernel`.
    pub unsafe fn run(&self, kernel: &Kernel, tasks: Range<u64>) -> Result<(), Error> {
        // SAFETY: passes a slice as its address and length.
        let printf = &|format: u64, cells: &[u64]| unsafe {
            printf::print(format, cells.as_ptr() as u64, cells.len() as u64) as i32
        };
        let (args, globals) = (&self.words[..], &kernel.globals().addresses);
        let launch = interp::Launch { range: self.range, args, globals, printf };
        // SAFETY: the caller's promise.
        Ok(unsafe { self.program.run(&launch, tasks) }?)
    }
}

/// Gives the address of the copy.
fn append(memory: &mut Vec<u8>, bytes: &[u8], align: usize) -> u64 {
    let base = memory.as_ptr().expose_provenance();
    let address = (base + memory.len()).next_multiple_of(align.max(1));
    memory.resize(address - base, 0);
    memory.extend_from_slice(bytes);
    address as u64
}
