//! Runs the verifier, and so z3, on `cases.txt` and on the kernels in `kernels/verified`.

use std::time::Duration;

use heddle_front::{Linkage, Source};
use heddle_verify::{Launch, Options, Verdict};
use libtest_mimic::{Arguments, Failed, Trial};

const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../kernels/verified");

/// A kernel, a local size, and changes to its source that must each be refused as this kind.
type Proof = (&'static str, u64, &'static [[&'static str; 3]]);

const PROOFS: [Proof; 5] = [
    (
        "compact",
        1 << 31,
        &[
            ["__barrier_invariant_binary_1(", "// ", "data-race"],
            ["flags[i] && flags[OTHER]", "flags[i]", "barrier-invariant"],
            ["    if (flags[i])\n", "", "data-race"],
        ],
    ),
    ("prefix_order", 1 << 31, &[["prefix[j] <= j", "prefix[j] < j", "invariant"]]),
    (
        "kogge_stone",
        16,
        &[
            ["COVERS(offset), i,", "COVERS(2 * offset), i,", "barrier-invariant"],
            [
                "barrier(CLK_LOCAL_MEM_FENCE);\n        sums[i] = sum;",
                "sums[i] = sum;",
                "data-race",
            ],
        ],
    ),
    (
        "brent_kung",
        16,
        &[
            ["UP(offset), i,", "DOWN(offset), i,", "barrier-invariant"],
            ["LOW == offset &&", "LOW <= offset &&", "barrier-invariant"],
        ],
    ),
    (
        "blelloch",
        16,
        &[
            ["DOWN(offset), i,", "UP(offset), i,", "barrier-invariant"],
            [
                "barrier(CLK_LOCAL_MEM_FENCE);\n        sums[i] = sum;",
                "sums[i] = sum;",
                "data-race",
            ],
        ],
    ),
];

fn expect(
    source: &str,
    define: &str,
    [local, groups]: [u64; 2],
    wanted: &str,
) -> Result<(), Failed> {
    let mut build = heddle_front::Options::parse(define)?;
    (build.annotations, build.include_dirs) = (true, vec![KERNELS.into()]);
    let source = Source { name: "k.cl", bytes: source.as_bytes() };
    let module = heddle_front::compile(source, &build, &[], Linkage::WholeProgram)?.module;
    let launch = Launch::new(&[local], &[groups])?;
    let options = Options {
        launch,
        timeout: Duration::from_secs(300),
        same_value_races: false,
        bounds: true,
    };
    let verdict = heddle_verify::verify(&module, &module.kernels[0], &options)?;
    let got = match &verdict {
        Verdict::Verified { .. } => "verified",
        Verdict::PossibleFault(finding) => finding.kind.name(),
        Verdict::TimedOut => "time-out",
        Verdict::Unsupported { .. } => "unsupported",
    };
    if got == wanted { Ok(()) } else { Err(format!("expected {wanted}, got {verdict:?}").into()) }
}

fn main() {
    let mut trials = Vec::new();
    for case in include_str!("cases.txt").split("\n== ").skip(1) {
        let (heading, body) = case.split_once('\n').unwrap();
        let [name, groups, kind] = heading.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{heading}")
        };
        let sizes = [64, groups.parse().unwrap()];
        let source = format!(
            "#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
            kernel void k(global int *g, local int *a, local int *b, int n) {{
                int i = get_local_id(0), id = get_global_id(0);\n{body}\n}}"
        );
        trials.push(Trial::test(name, move || {
            expect(&source, "-DFAULT=0", sizes, "verified")?;
            expect(&source, "-DFAULT=1", sizes, kind)
        }));
    }
    for (name, size, changes) in PROOFS {
        trials.push(Trial::test(name, move || {
            let source = std::fs::read_to_string(format!("{KERNELS}/{name}.cl"))?;
            expect(&source, "", [size, 1], "verified")?;
            expect(&source, "-DRACES_ONLY", [1 << 31, 1], "verified")?;
            changes.iter().try_for_each(|[old, new, kind]| {
                assert!(source.contains(old), "{old}");
                expect(&source.replacen(old, new, 1), "", [size, 1], kind)
            })
        }));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
