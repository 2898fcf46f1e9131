use heddle_front::{Linkage, Severity};

use crate::{compile, failure};

#[test]
fn each_mistake_gets_its_message_at_its_place() {
    let (mut wrong, mut options) = (Vec::new(), "");
    for entry in include_str!("errors.txt").lines().filter(|line| !line.is_empty()) {
        if let Some(heading) = entry.strip_prefix("// ") {
            options = if heading == "OpenCL C 3.0" { "-cl-std=CL3.0" } else { "" };
            continue;
        }
        let (source, expected) = entry.split_once(" => ").unwrap();
        let head = if source.starts_with('{') {
            "kernel void k(global int *a, float4 v, int i) "
        } else {
            ""
        };
        let source = format!("{head}{}", source.replace("\\n", "\n"));
        let (before, after) = source.split_once('@').unwrap();
        let place =
            (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
        let result = compile([before, after].concat().as_bytes(), options, Linkage::WholeProgram);
        let log = result.map_or_else(|failure| failure.log, |compiled| compiled.log);
        let messages = log.diagnostics.iter().map(|diagnostic| match diagnostic.severity {
            Severity::Error => diagnostic.message.clone(),
            Severity::Warning => format!("warning: {}", diagnostic.message),
            Severity::Note => format!("note: {}", diagnostic.message),
        });
        let first = log.diagnostics.first().and_then(|first| first.place.as_ref());
        if messages.collect::<Vec<_>>().join(" | ") != expected
            || first.map(|at| (at.line as usize, at.column as usize)) != Some(place)
        {
            wrong.push(format!("{entry}\n{log}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_log_shows_the_line_and_a_caret() {
    let log = failure(
        "kernel void k(global int *a) {\r\n\t/* é */ *a = 1 \\\r\n\t+ ;\r\n\t/* é */ b;\r\n}",
        "",
    );
    let expected = "k.cl:3:4: error: expected an expression before ';'\n\t+ ;\n\t  ^\n\
                    k.cl:4:10: error: 'b' is not declared\n\t/* é */ b;\n\t        ^\n";
    assert_eq!(log.to_string(), expected);
    assert!(log.coloured().contains("\x1b[1;31merror:\x1b[0m"));
}

#[test]
fn a_long_line_is_cut_and_a_long_log_ends() {
    let log = failure(format!("{0}x{0}", " ;".repeat(100_000)), "");
    assert!(log.to_string().len() < 1000);
    let log = failure(format!("void f() {{ {} }}", "1 = 1;".repeat(100)), "");
    assert_eq!(log.diagnostics.len(), 21);
    assert_eq!(log.diagnostics[20].message, "too many errors; stopping here");
}

#[test]
fn look_alikes_are_named_in_either_encoding() {
    let message = |source: &[u8]| failure(source, "").diagnostics.remove(0).message;
    let space = "stray no-break space (U+00A0); write a plain space";
    assert_eq!(message("int\u{a0}x;".as_bytes()), space);
    assert_eq!(message(b"int\xa0x;"), space);
    assert_eq!(message(b"\x93"), "stray typographic quote (U+201C); write a plain \"");
    assert_eq!(message(b"\xe9 "), "stray byte 0xE9, which is not UTF-8");
}
