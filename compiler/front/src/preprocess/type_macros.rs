//! Clang's macros that describe the integer types, such as `__UINT16_TYPE__` and `__SIZE_MAX__`.
//!
//! The widest integer has 64 bits here, so `__INTMAX_TYPE__` is `long`. The macros for floats and
//! sizes follow no pattern, and stand in `macros.txt`.

use super::define::Definition;

struct Integer {
    name: &'static str,
    max: &'static str,
    width: &'static str,
    /// What a literal of the type ends in, and a macro's text that appends it.
    suffix: &'static str,
    append_suffix: &'static str,
    /// The conversions of `printf`, each of which is known by its last letter.
    formats: &'static [&'static str],
}

macro_rules! integer {
    ($name:literal, $max:literal, $width:literal, $suffix:literal, $length:literal $($letter:literal)*) => {
        Integer {
            name: $name,
            max: concat!($max, $suffix),
            width: $width,
            suffix: $suffix,
            append_suffix: if $suffix.is_empty() { "(c) c" } else { concat!("(c) c ## ", $suffix) },
            formats: &[$(concat!("\"", $length, $letter, "\"")),*],
        }
    };
}

const CHAR: Integer = integer!("signed char", "127", "8", "", "hh" "d" "i");
const UCHAR: Integer = integer!("unsigned char", "255", "8", "", "hh" "o" "u" "x" "X");
const SHORT: Integer = integer!("short", "32767", "16", "", "h" "d" "i");
const USHORT: Integer = integer!("unsigned short", "65535", "16", "", "h" "o" "u" "x" "X");
const INT: Integer = integer!("int", "2147483647", "32", "", "" "d" "i");
const UINT: Integer = integer!("unsigned int", "4294967295", "32", "U", "" "o" "u" "x" "X");
const LONG: Integer = integer!("long", "9223372036854775807", "64", "L", "l" "d" "i");
const ULONG: Integer =
    integer!("unsigned long", "18446744073709551615", "64", "UL", "l" "o" "u" "x" "X");

/// The start of the names, and the type that they describe.
#[rustfmt::skip]
const FAMILIES: &[(&str, Integer)] = &[
    ("INT8", CHAR), ("INT16", SHORT), ("INT32", INT), ("INT64", LONG),
    ("UINT8", UCHAR), ("UINT16", USHORT), ("UINT32", UINT), ("UINT64", ULONG),
    ("INT_LEAST8", CHAR), ("INT_LEAST16", SHORT), ("INT_LEAST32", INT), ("INT_LEAST64", LONG),
    ("UINT_LEAST8", UCHAR), ("UINT_LEAST16", USHORT), ("UINT_LEAST32", UINT), ("UINT_LEAST64", ULONG),
    ("INT_FAST8", CHAR), ("INT_FAST16", SHORT), ("INT_FAST32", INT), ("INT_FAST64", LONG),
    ("UINT_FAST8", UCHAR), ("UINT_FAST16", USHORT), ("UINT_FAST32", UINT), ("UINT_FAST64", ULONG),
    ("INTMAX", LONG), ("UINTMAX", ULONG), ("INTPTR", LONG), ("UINTPTR", ULONG),
    ("PTRDIFF", LONG), ("SIZE", ULONG),
];

pub(super) fn each(define: &mut impl FnMut(&str, Definition)) {
    // Every build defines some hundreds of these, so their names share one buffer.
    let mut name = String::new();
    for (family, integer) in FAMILIES {
        let mut add = |ending: &[&str], text: &'static str| {
            name.clear();
            name.extend(["__", family].iter().chain(ending).copied());
            define(&name, Definition::Unread(text));
        };
        add(&["_TYPE__"], integer.name);
        add(&["_MAX__"], integer.max);
        add(&["_WIDTH__"], integer.width);
        for format in integer.formats {
            let letter = &format[format.len() - 2..format.len() - 1];
            add(&["_FMT", letter, "__"], format);
        }
        // As in `<stdint.h>`, only the exact widths and the greatest have literals of their own.
        if !family.contains('_') && !family.contains("PTR") && *family != "SIZE" {
            add(&["_C_SUFFIX__"], integer.suffix);
            add(&["_C"], integer.append_suffix);
        }
    }
}
