//! Collects encoded instructions, then gives jumps their shortest forms and resolves addresses.
//!
//! The image is the constant pool followed by the code.
//!
//! Assumes an image of under 2 GiB, loaded at a multiple of 64. Right because jumps only grow, and
//! the places that are used come from a round in which none grew.

use heddle_ir::Loc;
use iced_x86::{Encoder, Instruction};

use super::inst::{Cc, Registers};
use crate::Places;
use crate::lir::Words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(usize);

/// Something of unknown size or content, which stands between encoded bytes.
#[derive(Clone, Copy)]
enum Item {
    Label(Label),
    Jump {
        cc: Option<Cc>,
        to: Label,
        long: bool,
    },
    Call(Label),
    Align,
    /// The instructions from here on come from this place in the source.
    Line(Loc),
    /// The instruction that ends here has a displacement this many bytes back.
    Constant {
        index: u32,
        back: usize,
    },
}

const LOOP_ALIGNMENT: usize = 32;
/// After this many rounds of lengthening jumps, all become long.
const ROUNDS: usize = 12;

pub struct Assembler {
    pub registers: Registers,
    encoder: Encoder,
    length: usize,
    /// Each with the number of encoded bytes before it.
    items: Vec<(usize, Item)>,
    labels: usize,
    loc: Loc,
}

pub struct Image {
    pub bytes: Vec<u8>,
    pub code_start: usize,
    places: Vec<usize>,
}

impl Image {
    pub fn offset(&self, label: Label) -> usize {
        self.places[label.0]
    }
}

impl Item {
    fn size(self, at: usize) -> usize {
        match self {
            Item::Label(_) | Item::Line(_) | Item::Constant { .. } => 0,
            Item::Jump { long: false, .. } => 2,
            Item::Jump { cc: None, .. } | Item::Call(_) => 5,
            Item::Jump { .. } => 6,
            Item::Align => at.next_multiple_of(LOOP_ALIGNMENT) - at,
        }
    }
}

/// Appends the fewest instructions that do nothing in this many bytes.
fn pad(bytes: &mut Vec<u8>, mut count: usize) {
    const NOPS: [&[u8]; 8] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    while count > 0 {
        let size = count.min(NOPS.len() + 3);
        bytes.extend(std::iter::repeat_n(0x66, size.saturating_sub(NOPS.len())));
        bytes.extend(NOPS[size.min(NOPS.len()) - 1]);
        count -= size;
    }
}

impl Assembler {
    pub fn new(registers: Registers) -> Self {
        Self {
            registers,
            encoder: Encoder::new(64),
            length: 0,
            items: Vec::new(),
            labels: 0,
            loc: Loc::NONE,
        }
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.items.push((self.length, Item::Label(label)));
    }

    pub fn jump(&mut self, cc: Option<Cc>, to: Label) {
        self.items.push((self.length, Item::Jump { cc, to, long: false }));
    }

    pub fn call(&mut self, to: Label) {
        self.items.push((self.length, Item::Call(to)));
    }

    /// Says where the next instructions come from.
    pub fn line(&mut self, loc: Loc) {
        if std::mem::replace(&mut self.loc, loc) != loc {
            self.items.push((self.length, Item::Line(loc)));
        }
    }

    pub fn align(&mut self) {
        self.items.push((self.length, Item::Align));
    }

    /// Adds an instruction, which may refer to an entry of the constant pool.
    pub fn encode(&mut self, instruction: &Instruction, constant: Option<u32>) {
        let size = match self.encoder.encode(instruction, 0) {
            Ok(size) => size,
            Err(error) => panic!("cannot encode {:?}: {error}", instruction.code()),
        };
        self.length += size;
        if let Some(index) = constant {
            let back = size - self.encoder.get_constant_offsets().displacement_offset();
            self.items.push((self.length, Item::Constant { index, back }));
        }
    }

    /// The places of the labels, once every jump reaches its own.
    fn relax(&mut self, start: usize) -> Vec<usize> {
        let (mut places, mut ends) = (vec![0; self.labels], Vec::with_capacity(self.items.len()));
        for round in 0.. {
            let mut added = start;
            ends.clear();
            for &(at, item) in &self.items {
                added += item.size(at + added);
                ends.push(at + added);
                if let Item::Label(label) = item {
                    places[label.0] = at + added;
                }
            }
            let mut changed = false;
            for ((_, item), &end) in self.items.iter_mut().zip(&ends) {
                if let Item::Jump { to, long: long @ false, .. } = item {
                    *long =
                        round >= ROUNDS || i8::try_from(places[to.0] as i64 - end as i64).is_err();
                    changed |= *long;
                }
            }
            if !changed {
                break;
            }
        }
        places
    }

    pub fn finish(mut self, constants: &[Words], lines: &mut Places) -> Image {
        let entry_bytes = self.registers.vector_bytes();
        let words = constants.iter().flat_map(|words| &words[..entry_bytes / 4]);
        let mut bytes: Vec<u8> = words.flat_map(|word| word.to_le_bytes()).collect();
        let code_start = bytes.len().next_multiple_of(64);
        bytes.resize(code_start, 0);
        let (places, encoded) = (self.relax(code_start), self.encoder.take_buffer());
        let mut copied = 0;
        for &(at, item) in &self.items {
            bytes.extend_from_slice(&encoded[copied..at]);
            copied = at;
            let size = item.size(bytes.len());
            let end = bytes.len() + size;
            let distance = |to: usize| (to as i32 - end as i32).to_le_bytes();
            let (opcode, to): (&[u8], _) = match item {
                Item::Label(_) => continue,
                Item::Line(loc) => {
                    lines.add_line(end, loc);
                    continue;
                }
                Item::Align => {
                    pad(&mut bytes, size);
                    continue;
                }
                Item::Constant { index, back } => {
                    bytes[end - back..][..4]
                        .copy_from_slice(&distance(entry_bytes * index as usize));
                    continue;
                }
                Item::Call(to) => (&[0xe8], to),
                Item::Jump { cc: None, to, long } => (&[if long { 0xe9 } else { 0xeb }], to),
                Item::Jump { cc: Some(cc), to, long: false } => (&[0x70 + cc.0], to),
                Item::Jump { cc: Some(cc), to, long: true } => (&[0x0f, 0x80 + cc.0], to),
            };
            bytes.extend_from_slice(opcode);
            bytes.extend_from_slice(&distance(places[to.0])[..size - opcode.len()]);
        }
        bytes.extend_from_slice(&encoded[copied..]);
        Image { bytes, code_start, places }
    }
}
