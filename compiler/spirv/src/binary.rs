//! The physical layout of a module: its header and its stream of instructions.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

use crate::support::VERSIONS;
use crate::{Checked, Error, Id, limits};

const HEADER_WORDS: usize = 5;
/// Stands for every opcode that has no name here. Only shaders have the real one.
pub(crate) const UNKNOWN: Op = Op::EndStreamPrimitive;
/// The number under which Khronos's LLVM/SPIR-V Translator is registered as a generator.
const LLVM_TRANSLATOR: u32 = 6;

/// Whether the bytes start as a module of either byte order does.
pub fn is_spirv(bytes: &[u8]) -> bool {
    let magic = spirv::MAGIC_NUMBER;
    bytes.starts_with(&magic.to_le_bytes()) || bytes.starts_with(&magic.to_be_bytes())
}

/// A module whose header is good, and whose instructions are whole.
#[derive(Clone, Debug)]
pub struct Binary {
    words: Vec<u32>,
    /// Each instruction's opcode and first word.
    starts: Vec<(Op, usize)>,
    unknown_opcodes: BTreeSet<u32>,
}

#[derive(Clone, Copy)]
pub(crate) struct Instruction<'a> {
    pub op: Op,
    /// Counted from 1, so it is the line in the output of `spirv-dis --no-header`.
    pub number: u32,
    pub operands: Operands<'a>,
}

impl Instruction<'_> {
    pub fn error(&self, problem: impl std::fmt::Display) -> Error {
        error(self.op, self.number as usize, problem)
    }
}

fn error(op: Op, number: usize, problem: impl std::fmt::Display) -> Error {
    match op {
        UNKNOWN => Error(format!("instruction {number}: {problem}")),
        _ => Error(format!("Op{op:?} (instruction {number}): {problem}")),
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operands<'a>(pub &'a [u32]);

impl Operands<'_> {
    pub fn word(self, index: usize) -> Checked<u32> {
        self.0.get(index).copied().ok_or_else(|| "it has too few operands".into())
    }

    /// Those from `index` on, of which there may be none.
    pub fn from(self, index: usize) -> Self {
        Self(self.0.get(index..).unwrap_or_default())
    }

    /// The string that starts at `index`, and the operands after it.
    pub fn string(self, index: usize) -> Checked<(String, Self)> {
        let words = self.from(index).0;
        let bytes = || words.iter().flat_map(|word| word.to_le_bytes());
        let length = bytes().position(|byte| byte == 0).ok_or("a string has no end")?;
        let text = String::from_utf8_lossy(&bytes().take(length).collect::<Vec<u8>>()).into();
        Ok((text, Self(&words[length / 4 + 1..])))
    }

    /// The operand at `index`, as a member of an enumeration.
    pub fn named<T>(self, index: usize, from: fn(u32) -> Option<T>) -> Checked<T> {
        let word = self.word(index)?;
        from(word).ok_or_else(|| {
            let name = std::any::type_name::<T>().rsplit(':').next().unwrap_or_default();
            format!("{word} is no known {name}")
        })
    }
}

impl Binary {
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let (chunks, rest) = bytes.as_chunks::<4>();
        if !is_spirv(bytes) || chunks.len() < HEADER_WORDS {
            return Err(Error("the module has no SPIR-V header".into()));
        }
        let little = chunks[0] == spirv::MAGIC_NUMBER.to_le_bytes();
        let read = if little { u32::from_le_bytes } else { u32::from_be_bytes };
        let words: Vec<u32> = chunks.iter().map(|&chunk| read(chunk)).collect();
        let (major, minor) = (words[1] >> 16, words[1] >> 8 & 0xff);
        if !VERSIONS.contains(&(major, minor)) {
            return Err(Error(format!("SPIR-V {major}.{minor} is not supported; 1.0 to 1.6 are")));
        }
        if words[3] > limits::ID_BOUND {
            return Err(Error(format!("the bound of ids is over {}", limits::ID_BOUND)));
        }
        let (mut starts, mut unknown_opcodes, mut at) = (Vec::new(), BTreeSet::new(), HEADER_WORDS);
        while let Some(&first) = words.get(at) {
            let (code, count, number) = (first & 0xffff, (first >> 16) as usize, starts.len() + 1);
            let op = Op::from_u32(code).unwrap_or_else(|| {
                unknown_opcodes.insert(code);
                UNKNOWN
            });
            if count == 0 {
                return Err(error(op, number, "its word count is 0"));
            }
            if count > words.len() - at {
                return Err(error(op, number, "the module ends within it"));
            }
            starts.push((op, at));
            at += count;
        }
        if !rest.is_empty() {
            return Err(Error("the module's size is no multiple of 4 bytes".into()));
        }
        Ok(Self { words, starts, unknown_opcodes })
    }

    pub(crate) fn unknown_opcodes(&self) -> &BTreeSet<u32> {
        &self.unknown_opcodes
    }

    pub(crate) fn is_from_llvm_translator(&self) -> bool {
        self.words[2] >> 16 == LLVM_TRANSLATOR
    }

    pub(crate) fn bound(&self) -> Id {
        self.words[3]
    }

    pub(crate) fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.starts.iter().zip(1..).map(|(&(op, at), number)| {
            let count = (self.words[at] >> 16) as usize;
            Instruction { op, number, operands: Operands(&self.words[at + 1..at + count]) }
        })
    }

    /// The size in bytes of each specialization constant, by `SpecId`. A boolean takes one.
    pub fn specialization_sizes(&self) -> BTreeMap<u32, usize> {
        let (mut numbers, mut widths) = (FxHashMap::default(), FxHashMap::default());
        let mut sizes = BTreeMap::new();
        for Instruction { op, operands, .. } in self.instructions() {
            match (op, operands.0) {
                (Op::Decorate, &[id, kind, number]) if kind == Decoration::SpecId as u32 => {
                    numbers.insert(id, number);
                }
                (Op::GroupDecorate, [group, ids @ ..]) if let Some(&it) = numbers.get(group) => {
                    numbers.extend(ids.iter().map(|&id| (id, it)));
                }
                (Op::TypeBool, &[id]) => widths.extend([(id, 1)]),
                (Op::TypeInt | Op::TypeFloat, &[id, bits, ..]) => {
                    widths.insert(id, bits.div_ceil(8).next_power_of_two() as usize);
                }
                (Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstant, [ty, id, ..]) => {
                    sizes.extend(numbers.get(id).copied().zip(widths.get(ty).copied()));
                }
                _ => {}
            }
        }
        sizes
    }
}
