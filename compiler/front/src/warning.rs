//! The warnings under Clang's names, and what `-W` options and diagnostic pragmas make of each.
//!
//! A program that built under `-Werror` must keep building when Heddle learns a warning. So those
//! after the `;` in the table are errors only for one who names them, a group of theirs, or `-Wall`.
//!
//! Most of Clang's names stand for warnings that Heddle does not give, so any name is accepted.

use crate::{Options, Severity};

macro_rules! warnings {
    ($($($variant:ident $name:literal [$($group:literal)*])*);*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Warning {
            $($($variant,)*)*
        }

        /// For each warning, its name and the groups that hold it.
        const NAMES: &[(&str, &[&str])] = &[$($(($name, &[$($group),*]),)*)*];

        /// How many stand on each side of the `;`.
        const COUNTS: [usize; 2] = [$([$($name),*].len()),*];
    };
}

warnings! {
    CompareDistinctPointers "compare-distinct-pointer-types" []
    ConditionalTypeMismatch "conditional-type-mismatch" []
    Directive "#warnings" ["cpp"]
    DiscardsQualifiers "incompatible-pointer-types-discards-qualifiers" ["incompatible-pointer-types"]
    ExcessInitializers "excess-initializers" []
    IgnoredAttributes "ignored-attributes" ["attributes"]
    IgnoredPragmas "ignored-pragmas" ["pragmas"]
    ImplicitInt "implicit-int" ["implicit" "most" "all"]
    IncompatiblePointers "incompatible-pointer-types" []
    IntConversion "int-conversion" ["int-conversions" "conversion" "non-gcc"]
    LongLong "long-long" []
    MacroRedefined "macro-redefined" []
    PointerIntegerCompare "pointer-integer-compare" []
    PointerSign "pointer-sign" []
    PointerTypeMismatch "pointer-type-mismatch" []
    UnknownAttributes "unknown-attributes" ["attributes"];

    ArrayBounds "array-bounds" ["all"]
    ConstantConversion "constant-conversion" ["all"]
    ConstantLogicalOperand "constant-logical-operand" ["all"]
    DanglingElse "dangling-else" ["parentheses" "all"]
    DivisionByZero "division-by-zero" ["div-by-zero" "all"]
    EmptyBody "empty-body" ["all"]
    Format "format" ["all"]
    FormatExtraArgs "format-extra-args" ["format" "all"]
    FormatInsufficientArgs "format-insufficient-args" ["format" "all"]
    LiteralConversion "literal-conversion" ["all"]
    LogicalNotParentheses "logical-not-parentheses" ["parentheses" "all"]
    OutOfRangeCompare "tautological-constant-out-of-range-compare" ["tautological-compare" "all"]
    Parentheses "parentheses" ["all"]
    ReturnStackAddress "return-stack-address" ["return-local-addr" "all"]
    ReturnType "return-type" ["all"]
    ShiftOpParentheses "shift-op-parentheses" ["parentheses" "all"]
    UnusedComparison "unused-comparison" ["unused-value" "unused" "all"]
    UnusedValue "unused-value" ["unused" "all"]
}

impl Warning {
    pub fn name(self) -> &'static str {
        NAMES[self as usize].0
    }
}

/// The places in [`NAMES`] of the warnings that a name stands for.
fn members(name: &str) -> impl Iterator<Item = usize> {
    (0..NAMES.len()).filter(move |&index| {
        let (own, groups) = NAMES[index];
        name == "everything" || name == own || groups.contains(&name)
    })
}

/// The answer of `__has_warning`, whose operand is an option in quotes.
pub fn has_warning(operand: &str) -> bool {
    let name = operand.trim_matches('"').strip_prefix("-W");
    name.is_some_and(|name| members(name).next().is_some())
}

#[derive(Clone, Copy)]
struct Level {
    enabled: bool,
    is_error: bool,
}

/// What becomes of each warning at one point of the source.
#[derive(Clone, Copy)]
pub struct Levels {
    each: [Level; NAMES.len()],
    /// `-w`, which wins over every other option and every pragma.
    silent: bool,
}

impl Levels {
    pub fn new(options: &Options) -> Self {
        // An option for one warning wins over `-Werror`, whichever of the two comes first.
        let each = std::array::from_fn(|index| {
            let (own, groups) = NAMES[index];
            let mut asked = options.warnings.iter().map(String::as_str);
            let may_fail = index < COUNTS[0] || asked.any(|it| it == own || groups.contains(&it));
            Level { enabled: true, is_error: options.warnings_are_errors && may_fail }
        });
        let mut levels = Self { each, silent: options.no_warnings };
        for option in &options.warnings {
            levels.apply_option(option);
        }
        levels
    }

    /// Takes an option without its `-W`.
    fn apply_option(&mut self, option: &str) {
        if let Some(name) = option.strip_prefix("error=") {
            self.set(name, Some(Severity::Error));
        } else if let Some(name) = option.strip_prefix("no-error=") {
            for index in members(name) {
                self.each[index].is_error = false;
            }
        } else {
            let disabled = option.strip_prefix("no-");
            for index in members(disabled.unwrap_or(option)) {
                self.each[index].enabled = disabled.is_none();
            }
        }
    }

    /// Gives a warning or a group a severity, or with `None` turns it off.
    pub fn set(&mut self, name: &str, severity: Option<Severity>) {
        for index in members(name) {
            self.each[index] =
                Level { enabled: severity.is_some(), is_error: severity == Some(Severity::Error) };
        }
    }

    /// `None` if the warning is off.
    pub fn severity(&self, warning: Warning) -> Option<Severity> {
        let Level { enabled, is_error } = self.each[warning as usize];
        let severity = if is_error { Severity::Error } else { Severity::Warning };
        (enabled && !self.silent).then_some(severity)
    }
}
