//! Warns where the arguments of `printf` do not match its format.

use super::Checker;
use crate::ast::{ExprId, ExprKind};
use crate::types::{Num, Type};
use crate::warning::Warning;

/// What follows a `%`, as far as it bears on the argument.
struct Conversion<'a> {
    text: &'a str,
    lanes: u8,
    length: &'a str,
    letter: char,
}

/// The conversions that take an argument. `None` if one is not of OpenCL C, which may well be meant
/// for another driver.
fn conversions(mut format: &str) -> Option<Vec<Conversion<'_>>> {
    let is_digit = |c: char| c.is_ascii_digit();
    let mut all = Vec::new();
    while let Some(start) = format.find('%') {
        let whole = &format[start..];
        let mut rest = whole[1..].trim_start_matches(|c: char| "-+ #.".contains(c) || is_digit(c));
        let mut lanes = 1;
        if let Some(vector) = rest.strip_prefix('v') {
            rest = vector.trim_start_matches(is_digit);
            lanes = vector[..vector.len() - rest.len()].parse().ok()?;
        }
        let length = ["hh", "hl", "h", "l", ""].into_iter().find(|it| rest.starts_with(it))?;
        let letter = rest[length.len()..].chars().next()?;
        if !"%diouxXfFeEgGaAcsp".contains(letter) {
            return None;
        }
        format = &rest[length.len() + 1..];
        let text = &whole[..whole.len() - format.len()];
        all.extend((letter != '%').then_some(Conversion { text, lanes, length, letter }));
    }
    Some(all)
}

impl Conversion<'_> {
    fn takes(&self, ty: Type) -> bool {
        let Some(num) = ty.element() else { return matches!(self.letter, 's' | 'p') };
        let suits = match self.letter {
            's' | 'p' => false,
            // The narrow types of a scalar are all promoted.
            'c' | 'd' | 'i' | 'o' | 'u' | 'x' | 'X' => {
                num.is_integer() && (num >= Num::Long) == (self.length == "l")
            }
            _ => !num.is_integer(),
        };
        suits && self.lanes == ty.lanes()
    }
}

impl Checker<'_> {
    /// The arguments are values. Only a literal format is checked.
    pub(super) fn check_format(&mut self, format: ExprId, args: &[ExprId]) {
        let ExprKind::Address(literal) = self.unit.exprs[format].kind else { return };
        let Some(bytes) = self.string_bytes(literal) else { return };
        let text = String::from_utf8_lossy(bytes).into_owned();
        let Some(wanted) = conversions(&text) else { return };
        for (conversion, &arg) in wanted.iter().zip(args) {
            if !conversion.takes(self.ty(arg)) {
                let message =
                    format!("'{}' cannot print '{}'", conversion.text, self.show(self.ty(arg)));
                self.warn(Warning::Format, self.pos(arg), message);
            }
        }
        if let Some(conversion) = wanted.get(args.len()) {
            let message = format!("there is no argument for '{}'", conversion.text);
            self.warn(Warning::FormatInsufficientArgs, self.pos(format), message);
        }
        if let Some(&extra) = args.get(wanted.len()) {
            self.warn(Warning::FormatExtraArgs, self.pos(extra), "the format does not print this");
        }
    }
}
