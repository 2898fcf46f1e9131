//! `printf` for kernels.
//!
//! Each call is formatted whole and then written to the C library's `stdout` at once, so calls
//! never interleave, and they keep their order with the host's own `printf`.
#![allow(unsafe_code)]

use std::ffi::{CString, c_int};

use heddle_ir::interp;
use heddle_os::c_library::{self, CopyError, Operand};

use crate::limits::PRINTF_BYTES;

/// Does what [`Op::Printf`](heddle_ir::Op::Printf) says, and gives 0, or -1 if the call is invalid.
/// Generated code calls this.
///
/// # Safety
/// `cells` is the address of `count` cells of 8 bytes. Only the low 32 bits of `count` count.
pub unsafe extern "C" fn print(format: u64, cells: u64, count: u64) -> i64 {
    // SAFETY: the caller's promise.
    let cell = |index| unsafe { (cells as *const u64).add(index).read_unaligned() };
    let mut cells = (0..count as u32 as usize).map(cell);
    // SAFETY: a string is read as the kernel itself would read it.
    let strings = &|address| unsafe { read_string(address) };
    match strings(format).and_then(|format| render(&format, &mut cells, strings)) {
        Some(text) if c_library::write_stdout(&text) => 0,
        _ => -1,
    }
}

/// Gives the string that a cell points to, or `None` if there is none.
type Strings<'a> = &'a dyn Fn(u64) -> Option<Vec<u8>>;

/// `None` for a wild address.
///
/// # Safety
/// Where the system forbids a checked copy, that address faults as a kernel's own access does.
unsafe fn read_string(address: u64) -> Option<Vec<u8>> {
    // Aligned pieces of this size never cross a page.
    const PIECE: u64 = 256;
    let mut text = Vec::new();
    while address != 0 && text.len() < PRINTF_BYTES {
        let at = address.checked_add(text.len() as u64)?;
        let mut piece = [0_u8; PIECE as usize];
        let piece = &mut piece[..(PIECE - at % PIECE) as usize];
        // SAFETY: a kernel has no data race.
        match unsafe { c_library::copy_checked(at, piece) } {
            Ok(()) => {}
            Err(CopyError::Unmapped) => return None,
            Err(CopyError::Forbidden) => {
                for (address, byte) in (at..).zip(&mut *piece) {
                    // SAFETY: the caller's promise.
                    *byte = unsafe { interp::access::load(address, 1) } as u8;
                    if *byte == 0 {
                        break;
                    }
                }
            }
        }
        let end = piece.iter().position(|&byte| byte == 0);
        text.extend(&piece[..end.unwrap_or(piece.len())]);
        if end.is_some() {
            return Some(text);
        }
    }
    None
}

/// `None` if the format is invalid, asks for more cells than there are, or prints too much.
fn render(
    mut format: &[u8],
    cells: &mut dyn Iterator<Item = u64>,
    strings: Strings,
) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    while let Some(byte) = format.split_off_first().copied() {
        if byte != b'%' || take(&mut format, b"%") {
            out.push(byte);
            continue;
        }
        let conversion = Conversion::parse(&mut format, cells)?;
        for component in 0..conversion.components {
            if component > 0 {
                out.push(b',');
            }
            conversion.write(&mut out, cells.next()?, strings)?;
        }
    }
    Some(out)
}

fn take(text: &mut &[u8], prefix: &[u8]) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

fn take_while<'a>(text: &mut &'a [u8], wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|byte| wanted(byte)).count());
    taken
}

/// Digits, of which there may be none, or a `*` that takes a cell.
fn take_number(text: &mut &[u8], cells: &mut dyn Iterator<Item = u64>) -> Option<c_int> {
    let number = if take(text, b"*") {
        cells.next()? as c_int
    } else {
        take_while(text, u8::is_ascii_digit).iter().try_fold(0, |number: c_int, digit| {
            number.checked_mul(10)?.checked_add(c_int::from(digit - b'0'))
        })?
    };
    (number.unsigned_abs() as usize <= PRINTF_BYTES).then_some(number)
}

/// `%[flags][width][.precision][vector][length]letter`.
struct Conversion {
    /// The same for the C library, with `*` for the width and the precision.
    c_format: CString,
    width: c_int,
    /// Negative if there is none.
    precision: c_int,
    components: c_int,
    integer_bits: u32,
    letter: u8,
}

impl Conversion {
    fn parse(text: &mut &[u8], cells: &mut dyn Iterator<Item = u64>) -> Option<Self> {
        const LENGTHS: [(&[u8], u32); 8] = [
            (b"hh", 8),
            (b"hl", 32),
            (b"h", 16),
            (b"ll", 64),
            (b"l", 64),
            (b"z", 64),
            (b"t", 64),
            (b"j", 64),
        ];
        let flags = take_while(text, |byte| b"-+ #0".contains(byte));
        let width = take_number(text, cells)?;
        let precision = if take(text, b".") { take_number(text, cells)? } else { -1 };
        let components = match take(text, b"v") {
            true => take_number(text, cells).filter(|n| [2, 3, 4, 8, 16].contains(n))?,
            false => 1,
        };
        let integer_bits = LENGTHS.iter().find(|length| take(text, length.0)).map_or(32, |l| l.1);
        let letter = *text.split_off_first()?;
        let length: &[u8] = if b"diouxX".contains(&letter) { b"ll" } else { b"" };
        let c_format = CString::new([b"%", flags, b"*.*", length, &[letter]].concat()).ok()?;
        Some(Self { c_format, width, precision, components, integer_bits, letter })
    }

    fn write(&self, out: &mut Vec<u8>, cell: u64, strings: Strings) -> Option<()> {
        let unused = 64 - self.integer_bits;
        let string;
        let operand = match self.letter {
            b'd' | b'i' => Operand::Long(((cell << unused) as i64 >> unused) as u64),
            b'o' | b'u' | b'x' | b'X' => Operand::Long(cell << unused >> unused),
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => {
                Operand::Double(f64::from_bits(cell))
            }
            b'c' => Operand::Int(cell as c_int),
            b'p' => Operand::Long(cell),
            b's' => {
                string = CString::new(strings(cell)?).ok()?;
                Operand::String(&string)
            }
            _ => return None,
        };
        // The first try is enough for most, and tells the others how much they need.
        let (start, mut room) = (out.len(), 64);
        loop {
            out.resize(start + room, 0);
            let sizes = [self.width, self.precision];
            // SAFETY: the format has two `*`, and the letter that chose the operand's type.
            let length =
                unsafe { c_library::format(&mut out[start..], &self.c_format, sizes, operand) }?;
            if start + length > PRINTF_BYTES {
                return None;
            }
            if length < room {
                out.truncate(start + length);
                return Some(());
            }
            room = length + 1;
        }
    }
}

#[cfg(test)]
mod tests {
    fn render(format: &str, cells: &[u64]) -> Option<String> {
        // SAFETY: the cells point to strings or to nothing.
        let strings = &|address| unsafe { super::read_string(address) };
        let text = super::render(format.as_bytes(), &mut cells.iter().copied(), strings)?;
        Some(String::from_utf8(text).unwrap())
    }

    #[test]
    fn conversions() {
        let minus = |n: i64| -n as u64;
        let float = f64::to_bits;
        for (format, cells, expected) in [
            ("100%% %d|%5i|%-+4d|", &[minus(7), 42, 3][..], "100% -7|   42|+3  |"),
            ("%u %hhx %hX %lu", &[minus(1); 4], "4294967295 ff FFFF 18446744073709551615"),
            ("%hhd %#o %#06x %.0d", &[200, 8, 255, 0], "-56 010 0x00ff "),
            ("%f %.2e %G %a", &[float(1.5); 4], "1.500000 1.50e+00 1.5 0x1.8p+0"),
            ("%5F %f", &[float(f64::INFINITY), float(f64::NAN)], "  INF nan"),
            ("%2.2v2hlf %#v3hhx", &[float(1.0), float(2.0), 0xfa, 1, 2], "1.00,2.00 0xfa,0x1,0x2"),
            ("%c%3c %p", &[65, 66, 0x10], "A  B 0x10"),
            ("%*.*s|%s", &[4, 2, c"text".as_ptr() as u64, c"%d".as_ptr() as u64], "  te|%d"),
        ] {
            assert_eq!(render(format, cells).as_deref(), Some(expected));
        }
        assert_eq!(render("%300d", &[1]).unwrap().len(), 300);
    }

    #[test]
    fn invalid_calls_print_nothing() {
        for format in ["%", "%d %d", "%n", "%v5d", "%s", "%99999999999d"] {
            let (mut cells, no_string) = ([8].into_iter(), |_| None);
            assert_eq!(super::render(format.as_bytes(), &mut cells, &no_string), None, "{format}");
        }
    }
}
