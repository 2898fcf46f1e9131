//! The predefined macros.

use super::define::Definition;
use crate::{EXTENSIONS, FEATURES, Options, Version, parse, warning};

/// A name that the preprocessor itself gives a meaning.
#[derive(Clone, Copy)]
pub(super) enum Special {
    Defined,
    File,
    Line,
    Counter,
    Pragma,
    HasInclude,
    /// Such as `__has_builtin`, with the test of its operand.
    Has(fn(&str) -> bool),
}

const SPECIAL: &[(&str, Special)] = &[
    ("defined", Special::Defined),
    ("__FILE__", Special::File),
    ("__LINE__", Special::Line),
    ("__COUNTER__", Special::Counter),
    ("_Pragma", Special::Pragma),
    ("__has_include", Special::HasInclude),
    ("__has_builtin", Special::Has(parse::has_builtin)),
    ("__has_attribute", Special::Has(parse::has_attribute)),
    ("__has_feature", Special::Has(has_feature)),
    ("__has_extension", Special::Has(has_feature)),
    ("__has_warning", Special::Has(warning::has_warning)),
];

/// One definition a line.
const COMMON: &str = include_str!("macros.txt");

const FROM_2_0: &str = "\
ATOMIC_VAR_INIT(value) (value)
ATOMIC_FLAG_INIT 0";

/// The features whose macros other drivers define in every version of the language.
const OLD_FEATURES: &[&str] = &["__opencl_c_int64"];

pub(super) fn each(options: &Options, mut define: impl FnMut(&str, Definition)) {
    for &(name, special) in SPECIAL {
        define(name, Definition::Special(special));
    }
    let modern = options.version >= Version::V2_0;
    for line in COMMON.lines().chain(FROM_2_0.lines().filter(|_| modern)) {
        let length = line.bytes().take_while(|&byte| byte != b' ' && byte != b'(').count();
        if length > 0 {
            define(&line[..length], Definition::Unread(&line[length..]));
        }
    }
    super::type_macros::each(&mut define);
    let version = match options.version {
        Version::V1_0 => "100",
        Version::V1_1 => "110",
        Version::V1_2 => "120",
        Version::V2_0 => "200",
        Version::V3_0 => "300",
        Version::V3_1 => "310",
    };
    define("__OPENCL_C_VERSION__", Definition::Unread(version));
    let fast = options.fast_relaxed_math.then_some(&"__FAST_RELAXED_MATH__");
    let fused = ["FP_FAST_FMA", "FP_FAST_FMAF"].iter().filter(|_| heddle_ir::eval::host_fuses());
    let features = FEATURES.iter().filter(|name| modern || OLD_FEATURES.contains(name));
    for name in EXTENSIONS.iter().chain(features).chain(fast).chain(fused) {
        define(name, Definition::Unread("1"));
    }
}

/// The answer of `__has_feature` and `__has_extension`.
fn has_feature(name: &str) -> bool {
    matches!(
        name,
        "c_alignas"
            | "c_alignof"
            | "c_generic_selections"
            | "c_static_assert"
            | "attribute_overloadable"
            | "attribute_ext_vector_type"
    )
}
