use heddle_front::{Linkage, Options, Source};

use crate::{build, compile};

/// The output without `#line`, and with single spaces.
fn output(source: &str, options: &str, headers: &[(&str, &str)]) -> String {
    let headers: Vec<_> =
        headers.iter().map(|(name, text)| Source { name, bytes: text.as_bytes() }).collect();
    let source = Source { name: "k.cl", bytes: source.as_bytes() };
    let text = match heddle_front::preprocess(source, &Options::parse(options).unwrap(), &headers) {
        Ok(preprocessed) => preprocessed.text(),
        Err(mut failure) => failure.log.diagnostics.remove(0).message,
    };
    let words =
        text.lines().filter(|line| !line.starts_with("#line")).flat_map(str::split_whitespace);
    words.collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn check(source: &str, expected: &str) {
    assert_eq!(output(source, "", &[]), output(expected, "", &[]));
}

#[test]
fn macros_expand_as_in_c() {
    let shown = |definitions: &str, uses: &str| {
        let source = format!(
            "#define S(...) #__VA_ARGS__\n#define SHOW(...) S(__VA_ARGS__)\n{definitions}\nSHOW({uses})"
        );
        output(&source, "", &[])
    };
    for (definitions, uses, expected) in [
        ("#define A A + B\n#define B A", "A B", "A + A A + B"),
        ("#define F(x) x * G\n#define G(x) F(x)", "F(2)(9)", "2 * 9 * G"),
        ("#define F(x) [x]", "F F(F(1)) F\n((a, b))", "F [[1]] [(a, b)]"),
        ("#define I(x) x\n#define A I(A)", "I(I(A))", "A"),
        (
            "#define C(a, b, c) a ## b ## c\n#define N 1",
            "C(N,,2) C(,,) C(,N,) C(<,<,=)",
            "N2 1 <<=",
        ),
        ("#define P(f, ...) p(f, ## __VA_ARGS__)", "P(1) P(1, 2, 3)", "p(1) p(1, 2, 3)"),
        ("#define P(f, rest...) f __VA_OPT__((0), rest)", "P(1) P(1, 2)", "1 1(0), 2"),
        ("#define E()\n#define O (x)", "E() O", "(x)"),
        ("", r#"  a  "\n"/**/'"'b "#, r#"a \"\\n\" '\"'b"#),
        ("#line 70 \"x.cl\"", "__LINE__ __FILE__ __COUNTER__ __COUNTER__", r#"70 \"x.cl\" 0 1"#),
        ("#define A 1\n#pragma push_macro(\"A\")\n#undef A\n#pragma pop_macro(\"A\")", "A", "1"),
    ] {
        assert_eq!(shown(definitions, uses), format!("\"{expected}\""));
    }
}

#[test]
fn conditions_choose_groups() {
    for condition in [
        "-1 < 0 && -1 > 0u && 0xffffffff > -1 && 1 << 62 > 0 && -8 >> 1 == -4",
        "0 && 1 / 0 || (1 ? 2 : 1 % 0) == 2",
        "defined cl_khr_fp64 && !defined(X) && X == 0 && true && 'a' == 97",
        "__has_builtin(__builtin_expect) && !__has_builtin(x) && __has_attribute(__packed__)",
        "__has_extension(c_static_assert) && !__has_include(<no/such.h>) && defined __has_include",
        "__OPENCL_C_VERSION__ == CL_VERSION_1_2 && __opencl_c_int64 && !defined __opencl_c_subgroups",
    ] {
        check(&format!("#if {condition}\nyes\n#else\nno\n#endif"), "yes");
    }
    check(
        "#if 0\nit's /*\n#endif */ \"/*\"\n#if 1\n#bad\n#else\n#endif\n#elif 1\na\n#elif 1/0\n#else\nb\n#endif",
        "a",
    );
    assert_eq!(
        output("A B(2) __FAST_RELAXED_MATH__", "-DA -DB(x)=x -cl-fast-relaxed-math", &[]),
        "1 2 1"
    );
}

#[test]
fn embedded_headers_include_each_other() {
    let headers = [
        ("lib/a.h", "#pragma once\na\n#include \"../b c.h\""),
        ("b c.h", "b"),
        ("self.h", "#include \"self.h\""),
    ];
    let source = "#define S(x) #x\n#include S(lib/a.h)\n#include <./lib/a.h>\n#include S(b c.h)";
    assert_eq!(output(source, "", &headers), "a b b");
    assert_eq!(
        output("#include \"self.h\"", "", &headers),
        "the depth of #include exceeds the limit of 200 levels"
    );
}

#[test]
fn headers_are_found_in_folders_with_any_name() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("mes en-têtes");
    std::fs::create_dir_all(folder.join("sub")).unwrap();
    std::fs::write(folder.join("sub/a.h"), "\u{feff}#pragma once\r\n#include \"b.h\"").unwrap();
    std::fs::write(folder.join("sub/b.h"), "b // no line end").unwrap();
    let options = format!("-I missing -I \"{}\"", folder.display());
    assert_eq!(
        output("#include <sub/a.h>\n#include \"sub\\..\\sub\\a.h\"\nc", &options, &[]),
        "b c"
    );
}

#[test]
fn a_source_builds_however_it_was_saved() {
    let clean = "#define N \\\n 5\nkernel void k(global int *a) { // note\n*a = N; }";
    let expected = build(clean, "").module.to_string();
    for saved in [
        format!("\u{feff}{clean}").into_bytes(),
        clean.replace('\n', "\r\n").into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        clean.replace("\\\n", "\\ \n").into_bytes(),
        clean.replace('#', "??=").into_bytes(),
        [b"/* \xb5 */".as_slice(), b"/*\xe9*/", clean.as_bytes(), b"\0"].concat(),
    ] {
        let module = compile(&saved, "", Linkage::WholeProgram).unwrap().module;
        assert_eq!(module.to_string(), expected);
    }
}

#[test]
fn preprocessed_text_gives_the_same_code_on_the_same_lines() {
    let cases =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/cases")).unwrap();
    let mut sources: Vec<_> =
        cases.map(|entry| std::fs::read(entry.unwrap().path()).unwrap()).collect();
    assert!(sources.len() > 30);
    sources.push(
        b"#undef M_PI\n#define M -1\n#define x x + 0xe\nconstant int M_PI = -M; constant char s[] = \"\xe9\";
        kernel void k(global float *a) { _Pragma(\"OPENCL FP_CONTRACT OFF\") float b = *a * *a + s[0];
        #line 9 \"a\\\\b.cl\"\n*a = b * b + M_PI; }"
            .into(),
    );
    for source in sources {
        let text =
            if String::from_utf8_lossy(&source).contains("CL3.0") { "-cl-std=CL3.0" } else { "" };
        let first = compile(&source, text, Linkage::WholeProgram).unwrap();
        let options = Options::parse(text).unwrap();
        let second = heddle_front::compile_preprocessed(
            &first.preprocessed.text(),
            &options,
            Linkage::WholeProgram,
        );
        let [first, second] = [first, second.unwrap()].map(|compiled| {
            let module = compiled.module;
            let values = module.functions.values().flat_map(|func| func.values.values());
            let positions = values.filter_map(|inst| module.position(inst.loc));
            let lines: Vec<_> = positions
                .map(|at| (module.files[at.file as usize].name.clone(), at.line))
                .collect();
            (module.to_string(), lines)
        });
        assert_eq!(first, second);
    }
}

#[test]
fn lines_can_be_quoted_from_a_binary_and_after_a_line_directive() {
    let source = "#define ONE 1\nkernel void k(global int *a) {\n  a[0] = ONE;\n#line 40 \"b.cl\"\n  a[1] = 2;\n#line 2000000000\n  a[2] = 3;\n}";
    let first = compile(source.as_bytes(), "", Linkage::WholeProgram).unwrap();
    let text = first.preprocessed.text();
    let second =
        heddle_front::compile_preprocessed(&text, &Options::default(), Linkage::WholeProgram);
    for (compiled, third) in [(first, "  a[0] = ONE;"), (second.unwrap(), "  a[0] = 1  ;")] {
        let files = compiled.module.files;
        assert_eq!(files[0].text.lines().nth(2), Some(third));
        assert_eq!(files[1].text.lines().nth(39), Some("  a[1] = 2;"));
        assert_eq!(files[1].text.lines().count(), 40);
    }
}
