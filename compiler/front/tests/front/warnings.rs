use heddle_front::{Linkage, Options, Severity};

use crate::{build, compile};

/// A letter for each warning and error.
fn outcome(source: &str, options: &str) -> String {
    let result = compile(source.as_bytes(), options, Linkage::WholeProgram);
    let log = result.map_or_else(|failure| failure.log, |compiled| compiled.log);
    let letters = log.diagnostics.iter().map(|diagnostic| match diagnostic.severity {
        Severity::Error => "E",
        Severity::Warning => "W",
        Severity::Note => "",
    });
    letters.collect()
}

#[test]
fn options_silence_warnings_or_make_them_errors() {
    let source = "void f(const int *p) { int *q = p; int x = p; }";
    for (options, expected) in [
        ("", "WW"),
        ("-Wall -Wextra -W -Wno-such-warning -Werror=unheard-of", "WW"),
        ("-Werror", "EE"),
        ("-Werror -Wno-error", "WW"),
        ("-w -Werror -Werror=int-conversion", ""),
        ("-Wno-int-conversion", "W"),
        ("-Wno-int-conversion -Wint-conversion", "WW"),
        ("-Werror=int-conversion", "WE"),
        ("-Wno-error=int-conversion -Werror", "EW"),
        ("-Werror -Wno-incompatible-pointer-types", "E"),
        ("-Wno-everything -Wconversion", "W"),
    ] {
        assert_eq!(outcome(source, options), expected, "{options}");
    }
}

const MACROS: &str = r#"
#define PRAGMA(text) _Pragma(#text)
#define PUSH PRAGMA(clang diagnostic push)
#define POP PRAGMA(GCC diagnostic pop)
#define SET(level) PRAGMA(GCC diagnostic level "-Wint-conversion")
#define QUIET(code) PUSH SET(ignored) code POP
#define SAME(code) code
"#;

#[test]
fn pragmas_hold_from_where_they_stand() {
    for (body, options, expected) in [
        ("x = p; SET(ignored) x = p;", "", "W"),
        ("PUSH SET(error) x = p; PUSH SET(ignored) x = p; POP x = p; POP x = p;", "", "EEW"),
        ("x = p; SET(warning) x = p;", "-Werror", "EW"),
        ("SET(warning) x = p;", "-Wno-int-conversion", "W"),
        ("SET(error) x = p;", "-w", ""),
        ("QUIET(x = p;) x = p;", "-Werror", "E"),
        ("if (x) QUIET(x = p); else x = p;", "", "W"),
        ("SAME(QUIET(x = p;) x = p;)", "", "W"),
        ("POP SET(unknown) x = p;", "", "W"),
        ("\n#pragma clang diagnostic ignored \"-Wcpp\"\n#warning a\nx = p;", "", "W"),
    ] {
        let source = format!("{MACROS} void f(int *p, int x) {{ {body} }}");
        assert_eq!(outcome(&source, options), expected, "{body}");
    }
    build(
        "_Static_assert(__has_warning(\"-Wpointer-sign\") && !__has_warning(\"-Wshiny\"), \"\");",
        "",
    );
}

#[test]
fn a_binary_loads_although_its_text_lacks_the_pragmas() {
    let source = format!("{MACROS} void f(int *p, int x) {{ QUIET(x = p;) }}");
    let text = build(&source, "-Werror").preprocessed.text();
    let options = Options::parse("-Werror").unwrap();
    assert!(heddle_front::compile_preprocessed(&text, &options, Linkage::WholeProgram).is_ok());
}

#[test]
fn the_note_on_long_long_is_never_an_error() {
    let source = "_Static_assert(sizeof(long long) == 8 && sizeof 1LL == 8, \"\");";
    for (options, notes) in
        [("-Werror", 1), ("-Werror=long-long", 1), ("-Wno-long-long", 0), ("-w", 0)]
    {
        let log = build(source, options).log;
        assert_eq!(log.diagnostics.len(), notes);
        assert!(log.diagnostics.iter().all(|it| it.severity == Severity::Note));
    }
}

#[test]
fn likely_mistakes_fail_a_build_only_for_one_who_asks() {
    let source = "int f(int x) { if (x = 1) return 2; }";
    for (options, expected) in [
        ("", "WW"),
        ("-Werror", "WW"),
        ("-Werror -Wextra -Weverything", "WW"),
        ("-Wall", "WW"),
        ("-Werror=return-type", "WE"),
        ("-Wreturn-type -Werror", "WE"),
        ("-Werror -Wall -Wno-error=parentheses", "WE"),
        ("-Werror -Wall", "E"),
        ("-Wno-parentheses", "W"),
    ] {
        assert_eq!(outcome(source, options), expected, "{options}");
    }
}

#[test]
fn what_looks_like_a_mistake_and_is_none_builds_quietly() {
    assert_eq!(build(include_str!("quiet.cl"), "").log.to_string(), "");
}

#[test]
fn a_note_shows_the_token_in_its_macro() {
    let log = crate::failure("#define ADD(x) (x + \\\n  y)\nint f(void) { return ADD(1); }", "");
    let expected = "k.cl:2:3: note: expanded from macro 'ADD'\n  y)\n  ^\n";
    assert!(log.to_string().ends_with(expected), "{log}");
}

#[test]
fn a_constant_variable_decides_which_operand_runs() {
    for (condition, expected) in [("no", ""), ("yes", "W"), ("table[0]", ""), ("pair.y", "W")] {
        for operation in ["? a[9] : 0", "&& a[9]"] {
            let source = format!(
                "constant int table[2] = {{0, 1}}; constant int2 pair = (int2)(0, 1);
                int f(void) {{ const int no = 0, yes = 1; int a[2] = {{}}; return {condition} {operation}; }}"
            );
            assert_eq!(outcome(&source, ""), expected, "{source}");
        }
    }
}
