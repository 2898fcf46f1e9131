//! The values of number, character and string tokens.

use half::f16;

use crate::types::Num;

/// The type and the bits of a number. `plain_float` is the type of `1.0`.
pub fn number(text: &str, plain_float: Num) -> Result<(Num, u64), String> {
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        _ => (10, text),
    };
    let length = digits.bytes().take_while(|&c| char::from(c).is_digit(radix.max(10))).count();
    let value = match (radix, digits.as_bytes().get(length)) {
        (10, Some(b'.' | b'e' | b'E')) | (16, Some(b'.' | b'p' | b'P')) => {
            float(digits, radix, plain_float)
        }
        _ => {
            let radix = if radix == 10 && text.starts_with('0') { 8 } else { radix };
            let value = u64::from_str_radix(&digits[..length], radix);
            if value.as_ref().is_err_and(|e| *e.kind() == std::num::IntErrorKind::PosOverflow) {
                return Err(format!("'{text}' is too large for any integer type"));
            }
            value
                .ok()
                .and_then(|value| Some((integer_type(value, radix, &digits[length..])?, value)))
        }
    };
    value.ok_or_else(|| format!("invalid number '{text}'"))
}

/// Whether a valid number has the suffix of a `long long`.
pub fn is_long_long(text: &str) -> bool {
    matches!(text.trim_end_matches(['u', 'U']).as_bytes(), [.., b'l', b'l'] | [.., b'L', b'L'])
}

fn integer_type(value: u64, radix: u32, suffix: &str) -> Option<Num> {
    let signless = suffix.strip_prefix(['u', 'U']).or_else(|| suffix.strip_suffix(['u', 'U']));
    let unsigned = signless.is_some();
    let long = match signless.unwrap_or(suffix) {
        "" => false,
        "l" | "L" | "ll" | "LL" => true,
        _ => return None,
    };
    Some(if !long && !unsigned && i32::try_from(value).is_ok() {
        Num::Int
    } else if !long && (unsigned || radix != 10) && u32::try_from(value).is_ok() {
        Num::UInt
    } else if !unsigned && i64::try_from(value).is_ok() {
        Num::Long
    } else {
        Num::ULong
    })
}

fn float(text: &str, radix: u32, plain: Num) -> Option<(Num, u64)> {
    let suffixed = |letters: [char; 2], num| Some((text.strip_suffix(letters)?, num));
    let (text, num) = suffixed(['f', 'F'], Num::Float)
        .or_else(|| suffixed(['h', 'H'], Num::Half))
        .or_else(|| suffixed(['l', 'L'], Num::Double))
        .unwrap_or((text, plain));
    let bits = match (radix, num) {
        (16, Num::Half) => hex_float(text, 10, 15)?,
        (16, Num::Float) => hex_float(text, 23, 127)?,
        (16, _) => hex_float(text, 52, 1023)?,
        (_, Num::Half) => f16::from_f32(to_odd_f32(text.parse().ok()?)).to_bits().into(),
        (_, Num::Float) => text.parse::<f32>().ok()?.to_bits().into(),
        _ => text.parse::<f64>().ok()?.to_bits(),
    };
    Some((num, bits))
}

/// Rounds so that a second rounding to fewer bits gives what a single one would.
fn to_odd_f32(value: f64) -> f32 {
    let near = value as f32;
    let toward_zero = near.to_bits() - u32::from(f64::from(near) > value);
    f32::from_bits(toward_zero | u32::from(f64::from(near) != value))
}

/// The nearest IEEE 754 number with that many fraction bits and that exponent bias.
fn hex_float(text: &str, fraction_bits: i64, bias: i64) -> Option<u64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut mantissa = 0_u128;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u128::from(digit.to_digit(16)?);
        if mantissa >> 64 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            mantissa |= u128::from(digit != 0);
            exponent += 4;
        }
    }
    if mantissa == 0 {
        return Some(0);
    }
    let magnitude = (exponent + i64::from(mantissa.ilog2())).clamp(1 - bias, bias + 1);
    let dropped = (magnitude - fraction_bits - exponent).clamp(-fraction_bits, 127);
    let rounded = match dropped {
        ..=0 => mantissa << -dropped,
        _ => (mantissa + (1 << (dropped - 1)) - 1 + (mantissa >> dropped & 1)) >> dropped,
    };
    let infinity = ((2 * bias + 1) as u128) << fraction_bits;
    Some(((((magnitude + bias - 1) as u128) << fraction_bits) + rounded).min(infinity) as u64)
}

/// The bytes that a string or character token stands for.
pub fn unescape(token: &str) -> Result<Vec<u8>, String> {
    let mut rest = &token[1..token.len() - 1];
    let mut bytes = Vec::with_capacity(rest.len() + 1);
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend_from_slice(plain.as_bytes());
        let first = escape.chars().next().unwrap_or('\\');
        let after = escape.get(first.len_utf8()..).unwrap_or_default();
        let (digits, radix, most) = match first {
            '0'..='7' => (escape, 8, 3),
            'x' => (after, 16, usize::MAX),
            'u' => (after, 16, 4),
            'U' => (after, 16, 8),
            _ => {
                let known = "abefnrtv".find(first).map(|at| b"\x07\x08\x1b\x0c\n\r\t\x0b"[at]);
                bytes.extend(known.map_or(first, char::from).encode_utf8(&mut [0; 4]).bytes());
                rest = after;
                continue;
            }
        };
        let length = digits.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let value = u32::from_str_radix(&digits[..length], radix).ok();
        let invalid = || format!("invalid escape sequence in {token}");
        if matches!(first, 'u' | 'U') {
            let c =
                value.and_then(char::from_u32).filter(|_| length == most).ok_or_else(invalid)?;
            bytes.extend(c.encode_utf8(&mut [0; 4]).bytes());
        } else {
            bytes.push(value.and_then(|value| u8::try_from(value).ok()).ok_or_else(invalid)?);
        }
        rest = &digits[length..];
    }
    bytes.extend_from_slice(rest.as_bytes());
    Ok(bytes)
}

pub fn character(token: &str) -> Result<i32, String> {
    match unescape(token)?[..] {
        [] => Err("empty character constant".into()),
        [byte] => Ok((byte as i8).into()),
        ref bytes => Ok(bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte))),
    }
}

/// A string token for this text.
pub fn quote(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace("??", "?\\?");
    format!("\"{}\"", escaped.replace('\n', "\\n").replace('\r', "\\r"))
}
