//! Tests of the reader on modules that are made here, word by word.

use heddle_front::{Linkage, Options};
use heddle_spirv::{Binary, Request, Specialization, Translated, translate};

macro_rules! module {
    ($($op:ident $($operand:expr)*;)*) => { vec![$(vec![spirv::Op::$op as u32 $(, $operand)*]),*] };
}

mod damage;
mod odd_integers;
mod salvage;

/// Each is an opcode and its operands.
type Instructions = Vec<Vec<u32>>;

fn read(instructions: &Instructions) -> Result<Translated, String> {
    read_as(Linkage::Separate, instructions)
}

fn read_as(linkage: Linkage, instructions: &Instructions) -> Result<Translated, String> {
    let mut words = vec![spirv::MAGIC_NUMBER, 0x1_0600, 0, 100_000, 0];
    for inst in instructions {
        words.push((inst.len() as u32) << 16 | inst[0] & 0xffff);
        words.extend(&inst[1..]);
    }
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let (options, specialization) = (&Options::default(), &Specialization::new());
    let request = Request { name: "m", options, linkage, specialization };
    let translated = Binary::parse(&bytes).and_then(|binary| translate(&binary, request));
    translated.map_err(|error| error.to_string())
}
