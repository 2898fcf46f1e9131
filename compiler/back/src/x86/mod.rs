//! The back end for x86-64 with AVX2 or AVX-512, which settings call `avx2`: selects instructions,
//! has regalloc2 allocate their registers, and has iced-x86 encode them.
//!
//! For AVX-512 it selects the same instructions, which [`evex`] then widens. Only masks and a few
//! further operations have code of their own, in `masks.rs` and `avx512.rs`.

mod assemble;
mod avx512;
mod emit;
mod evex;
mod fma_codes;
mod inst;
mod integer;
mod masks;
mod memory;
mod operand;
mod packed;
mod select;
mod spill;
mod stub;
mod vector;
mod windows;

use assemble::{Assembler, Label};
use heddle_ir::{FuncId, PrimaryMap, SecondaryMap};
use heddle_target::Convention;
use inst::{CALLEE_SAVED, CALLER_SAVED, FRAME_POINTER, MASK, Registers, gpr};
use regalloc2::{MachineEnv, PRegSet, RegClass, RegallocOptions};
use rustc_hash::FxHashMap;

use crate::lir::Words;
use crate::program::Program;
use crate::{Code, Error, Options, Places, Symbol, disassemble};

/// The constants that instructions read from memory.
#[derive(Default)]
pub struct Pool {
    entries: Vec<Words>,
    indices: FxHashMap<Words, u32>,
}

impl Pool {
    fn add(&mut self, words: Words) -> u32 {
        *self.indices.entry(words).or_insert_with(|| {
            self.entries.push(words);
            self.entries.len() as u32 - 1
        })
    }
}

fn environment(registers: Registers, callee_saved: &[usize]) -> MachineEnv {
    let [preferred, others] = [&CALLER_SAVED[..], callee_saved]
        .map(|set| set.iter().map(|&number| gpr(number)).collect());
    // Scalar instructions on the first vector registers are shorter.
    let [low, high] = [true, false]
        .map(|low| registers.vectors().filter(|reg| (reg.hw_enc() < 16) == low).collect());
    MachineEnv {
        preferred_regs_by_class: [preferred, low, registers.masks().collect()],
        non_preferred_regs_by_class: [others, high, PRegSet::empty()],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

pub fn compile(program: &Program, options: &Options) -> Result<Code, Error> {
    let registers = if program.target.has_avx512() { Registers::Avx512 } else { Registers::Avx2 };
    let (mut asm, mut pool) = (Assembler::new(registers), Pool::default());
    let is_for_windows = options.convention == Convention::Windows;
    let has_frame_pointers = options.frame_pointers || is_for_windows;
    let mut callee_saved = CALLEE_SAVED.to_vec();
    callee_saved.retain(|&number| number != FRAME_POINTER || !has_frame_pointers);
    let environment = environment(registers, &callee_saved);
    let labels: PrimaryMap<FuncId, Label> = (0..program.declared).map(|_| asm.label()).collect();
    let host_adapter = is_for_windows.then(|| asm.label());
    let allocator = RegallocOptions { validate_ssa: cfg!(test), ..RegallocOptions::default() };
    let (mut frames, mut spilled_bytes) = (SecondaryMap::new(), 0);
    for unit in &program.units {
        let mut machine = select::run(&unit.func, &unit.uses, &unit.stashes, &mut pool, registers);
        machine.has_frame_pointer = has_frame_pointers;
        spill::run(&mut machine, RegClass::Float, registers.vectors().len());
        if registers == Registers::Avx512 {
            spill::run(&mut machine, MASK, registers.masks().len());
        }
        spill::run(&mut machine, RegClass::Int, CALLER_SAVED.len() + callee_saved.len());
        let output = regalloc2::run(&machine, &environment, &allocator)
            .map_err(|error| Error::Failed(error.to_string()))?;
        asm.align();
        asm.bind(labels[unit.id]);
        frames[unit.id] = emit::run(&machine, &output, &labels, host_adapter, &mut asm);
        spilled_bytes += 8 * output.num_spillslots + unit.stashes.scalar_bytes as usize;
    }
    let (mut entry, mut stack_bytes) = (labels[program.entry], program.deepest_stack(frames));
    if let Some(host_adapter) = host_adapter {
        asm.bind(host_adapter);
        windows::host_adapter(&mut asm);
        entry = asm.label();
        asm.bind(entry);
        windows::entry_adapter(&mut asm, labels[program.entry]);
        stack_bytes += windows::STACK_BYTES;
    }
    let mut places = Places::default();
    let image = asm.finish(&pool.entries, &mut places);
    let starts = program.units.iter().map(|unit| image.offset(labels[unit.id]));
    let ends = starts.clone().skip(1).chain([image.bytes.len()]);
    for (unit, (start, end)) in program.units.iter().zip(starts.zip(ends)) {
        places.functions.push(Symbol { name: unit.name.clone(), offsets: start..end });
    }
    let text = image.code_start;
    Ok(Code {
        text,
        entry: image.offset(entry),
        stack_bytes,
        spilled_bytes,
        is_bound_to_process: false,
        disassembly: options
            .disassemble
            .then(|| disassemble::x86(&image.bytes[text..], text, &places)),
        places,
        image: image.bytes,
    })
}
