//! The library's templates: OpenCL C with placeholders.
//!
//! A line that starts with `@` is a directive:
//!
//! | Directive | Meaning |
//! |---|---|
//! | `@for T in int uint` | From here on in this file, `T` ranges over these values |
//! | `@for F,O in isless:< isequal:==` | Two letters that vary together |
//! | `@for O,T in add:floats` | A set in a column stands for a row with each of its values |
//! | `@set integers = signed unsigned` | A name for several values, in `types.cl` |
//! | `@with int bits=32 unsigned=uint` | Properties of a value, for every file |
//!
//! `""` is the empty value. A function stands once for every combination of the letters that its
//! prototype mentions, and is componentwise if it has no body. In its text:
//!
//! | Placeholder | Meaning |
//! |---|---|
//! | `$T` | The letter's value |
//! | `${T.bits}` | A property of that value |
//! | `$(text),*` | `text` for each of the `$N` components, joined by the optional separator |
//! | `$i`, `$c` | In a repetition, the component's number and its selector, such as `.s3` |

use std::fmt::Write;

/// Letters that vary together.
#[derive(Clone, Copy, Debug)]
pub struct Axis<'a> {
    pub letters: &'a str,
    /// Each holds a value for every letter, with colons between them.
    pub rows: &'a [&'a str],
}

/// A value and the name of one of its properties, then the property.
pub type Property<'a> = ((&'a str, &'a str), &'a str);

/// A choice of one row on each axis.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub axes: &'a [Axis<'a>],
    /// Sorted.
    pub properties: &'a [Property<'a>],
    /// The rows as digits of a number, with the last axis least significant.
    pub number: usize,
}

impl Instance<'_> {
    /// Fills in the placeholders. Panics if one is malformed or unbound.
    pub fn expand(&self, text: &str) -> String {
        let mut out = String::with_capacity(text.len() + 32);
        self.write(text, 0, &mut out);
        out
    }

    fn write(&self, mut text: &str, component: usize, out: &mut String) {
        while let Some(dollar) = text.bytes().position(|byte| byte == b'$') {
            out.push_str(&text[..dollar]);
            let kind = text.as_bytes()[dollar + 1];
            text = &text[dollar + 2..];
            match kind {
                b'(' => text = self.repeat(text, out),
                b'{' => {
                    let (path, rest) = text.split_once('}').expect("a closing brace");
                    out.push_str(self.property(path.as_bytes()[0], &path[2..]));
                    text = rest;
                }
                b'c' if self.width() == 1 => {}
                b'c' => write!(out, ".s{component:x}").expect("a string grows"),
                b'i' => write!(out, "{component}").expect("a string grows"),
                letter => out.push_str(self.value(letter)),
            }
        }
        out.push_str(text);
    }

    /// Writes the repetition whose `$(` came just before `text`, and returns what follows it.
    fn repeat<'t>(&self, text: &'t str, out: &mut String) -> &'t str {
        let mut depth = 1;
        let close = text.bytes().position(|byte| {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            depth == 0
        });
        let close = close.expect("a closing parenthesis");
        let (separator, rest) = text[close + 1..].split_once('*').expect("a star");
        for component in 0..self.width() {
            if component > 0 {
                out.push_str(separator);
                out.push(' ');
            }
            self.write(&text[..close], component, out);
        }
        rest
    }

    fn width(&self) -> usize {
        self.value(b'N').parse().unwrap_or(1)
    }

    fn value(&self, letter: u8) -> &str {
        let mut number = self.number;
        for axis in self.axes.iter().rev() {
            if let Some(column) = axis.letters.bytes().position(|other| other == letter) {
                let row = axis.rows[number % axis.rows.len()];
                if axis.letters.len() == 1 {
                    return row;
                }
                return row.split(':').nth(column).expect("a value for every letter");
            }
            number /= axis.rows.len();
        }
        panic!("the prototype does not mention ${}", char::from(letter))
    }

    fn property(&self, letter: u8, name: &str) -> &str {
        let key = (self.value(letter), name);
        match self.properties.binary_search_by_key(&key, |&(key, _)| key) {
            Ok(found) => self.properties[found].1,
            Err(_) => panic!("`{}` has no property `{name}`", key.0),
        }
    }
}
