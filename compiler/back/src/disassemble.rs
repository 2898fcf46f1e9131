//! Machine code as text.

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};
use yaxpeax_arch::{Decoder as _, U8Reader};
use yaxpeax_arm::armv8::a64::InstDecoder;

use crate::{Places, TextLine};

/// One line for each instruction, with addresses counted from `start`.
pub fn x86(code: &[u8], start: usize, places: &Places) -> Vec<TextLine> {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_space_after_operand_separator(true);
    let mut lines = Vec::new();
    for instruction in Decoder::with_ip(64, code, start as u64, DecoderOptions::NONE) {
        let mut text = format!("{:5x}  ", instruction.ip());
        formatter.format(&instruction, &mut text);
        lines.push(TextLine { loc: places.loc_at(instruction.ip() as usize), text });
    }
    lines
}

/// The same. A branch gives its distance, and the constants after a function read as instructions too.
pub fn aarch64(code: &[u8], start: usize, places: &Places) -> Vec<TextLine> {
    let mut lines = Vec::new();
    for (&word, offset) in code.as_chunks::<4>().0.iter().zip((start..).step_by(4)) {
        let text = match InstDecoder::default().decode(&mut U8Reader::new(&word)) {
            Ok(instruction) => format!("{offset:5x}  {instruction}"),
            Err(_) => format!("{offset:5x}  .word {:#x}", u32::from_le_bytes(word)),
        };
        lines.push(TextLine { loc: places.loc_at(offset), text });
    }
    lines
}
