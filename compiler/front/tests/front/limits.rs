use heddle_front::Linkage;

use crate::compile;

/// The log of a build on a small stack, which is empty if the build succeeds.
fn log(source: String) -> String {
    let build = move || match compile(source.as_bytes(), "-w", Linkage::WholeProgram) {
        Ok(_) => String::new(),
        Err(failure) => failure.log.diagnostics[0].message.clone(),
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(build).unwrap().join().unwrap()
}

fn kernel(body: &str) -> String {
    format!("#define F(x) x\nkernel void k(global int *a, int i) {{ {body} }}")
}

#[test]
fn nesting_works_up_to_its_limit() {
    let shapes = [
        ("*a = ", "(", "1", ")", ";"),
        ("*a = ", "- ", "i", "", ";"),
        ("*a = ", "(int)", "i", "", ";"),
        ("*a = ", "a[", "i", "]", ";"),
        ("*a = ", "abs(", "i", ")", ";"),
        ("*a = ", "i ? *a : ", "i", "", ";"),
        ("*a = ", "({ ", "i", "; })", ";"),
        ("*a = ", "sizeof ", "i", "", ";"),
        ("", "i = ", "1", "", ";"),
        ("", "{", "", "}", ""),
        ("", "if (i) ", ";", "", ""),
        ("", "while (i) ", ";", "", ""),
        ("int ", "(", "x", ")", ";"),
        ("int x = ", "{", "1", "}", ";"),
        ("", "struct { ", "int x;", "} x;", ""),
        ("\n#if ", "(", "1", ")", "\n#endif\n"),
    ];
    for (before, open, inside, close, after) in shapes {
        let nest = |depth| {
            log(kernel(
                &[before, &open.repeat(depth), inside, &close.repeat(depth), after].concat(),
            ))
        };
        assert_eq!(nest(1900), "", "{open}");
        assert_eq!(nest(20_000), "nesting exceeds the limit of 2000 levels", "{open}");
    }
    let calls = |depth| log(kernel(&format!("*a = {}1{};", "F(".repeat(depth), ")".repeat(depth))));
    assert_eq!(calls(500), "");
    assert!(calls(100_000).contains("exceeds the limit"));
}

#[test]
fn chains_are_no_nesting() {
    assert_eq!(log(kernel(&format!("*a = i{};", " + i".repeat(25_000)))), "");
    assert_eq!(log(kernel(&format!("if (*a{}) i++;", " && *a".repeat(5000)))), "");
    assert_eq!(log(kernel(&("if (i) i++; else ".repeat(5000) + ";"))), "");
    let cases: String = (0..5000).map(|case| format!("case {case}: ")).collect();
    assert_eq!(log(kernel(&format!("switch (i) {{ {cases} *a = 1; }}"))), "");
    let calls: String = (0..5000).map(|n| format!("void f{}() {{ f{n}(); }}", n + 1)).collect();
    assert_eq!(log(format!("void f0() {{}} {calls} kernel void k() {{ f5000(); }}")), "");
    let types: String =
        (0..5000).map(|n| format!("typedef struct {{ T{n} x; }} T{};", n + 1)).collect();
    assert_eq!(
        log(format!(
            "typedef int T0; {types} kernel void k(global T5000 *p) {{ *p = (T5000){{1}}; }}"
        )),
        ""
    );
}

#[test]
fn each_limit_is_named() {
    let doubling = |step: &str| -> String {
        let lines = (0..40)
            .map(|n| format!("#define M{} {}\n", n + 1, step.replace('M', &format!("M{n}"))));
        format!(
            "#define S(x) #x\n#define Q(x) S(x)\n#define M0 \"\"\n{}M40",
            lines.collect::<String>()
        )
    };
    for (source, what) in [
        (doubling("(M | M)"), "the expansion of this macro"),
        (doubling("Q(M)"), "the expansion of this macro"),
        (kernel(&format!("*a = i{};", " + i".repeat(100_000))), "the depth of this expression"),
        (kernel("int x[1ul << 62];"), "the size of this type"),
        (kernel("local int x[1 << 30];"), "the size of this variable"),
        (kernel("char x[17 << 20]; x[i] = 1;"), "the private memory of this function"),
        (kernel("int x __attribute__((aligned(1 << 16)));"), "the alignment"),
        (kernel("char x[] = {[0 ... 1 << 30] = 1};"), "the size of all initial values"),
        ("kernel void k(struct { char x[1 << 30]; } s) {}".into(), "the size of this parameter"),
    ] {
        let message = log(source);
        assert!(message.starts_with(&format!("{what} exceeds the limit of ")), "{what}: {message}");
    }
}
