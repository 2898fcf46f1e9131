//! Runs the verifier, and so z3, on `cases.txt`, on the kernels in `kernels/verified`, and on
//! check mode's pairs.

use std::time::Duration;

use heddle_front::{Linkage, Source};
use heddle_verify::{Error, Launch, Options, Verdict};
use libtest_mimic::{Arguments, Failed, Trial};

const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../kernels/verified");
const PAIRS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/check");

const COLLECTIVES: [&str; 2] = ["sub_group_any", "sub_group_reduce"];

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

fn options(local: &[u64], groups: &[u64]) -> Options {
    Options {
        launch: Launch::new(local, groups).unwrap(),
        timeout: Duration::from_secs(300),
        same_value_races: false,
        bounds: true,
        aliases: vec![],
        arguments: vec![],
        sub_group_size: None,
        spawn_solver: std::process::Command::spawn,
    }
}

/// The verdict on the last kernel, or the kind of its fault.
fn verdict(source: &str, flags: &str, options: &Options) -> Result<&'static str, Failed> {
    let mut build = heddle_front::Options::parse(flags)?;
    (build.annotations, build.include_dirs) = (true, vec![KERNELS.into()]);
    let source = Source { name: "k.cl", bytes: source.as_bytes() };
    let module = heddle_front::compile(source, &build, &[], Linkage::WholeProgram)?.module;
    let verdict = match heddle_verify::verify(&module, module.kernels.last().unwrap(), options) {
        Err(Error::Vacuous(_)) => return Ok("vacuous"),
        verdict => verdict?,
    };
    Ok(match verdict {
        Verdict::Verified { warnings, .. } if warnings.is_empty() => "verified",
        Verdict::Verified { .. } => "warning",
        Verdict::PossibleFault(finding) => finding.kind.name(),
        Verdict::TimedOut => "time-out",
        Verdict::Unsupported { .. } => "unsupported",
    })
}

fn expect(
    source: &str,
    flags: &str,
    [local, groups]: [u64; 2],
    wanted: &str,
) -> Result<(), Failed> {
    let got = verdict(source, flags, &options(&[local], &[groups]))?;
    if got == wanted {
        Ok(())
    } else {
        Err(format!("{flags}: expected {wanted}, got {got}").into())
    }
}

/// The faulty kernel of a pair must be refused as check mode's kind, at the pair's first launch.
/// Groups are made whole.
fn refuses_pair(source: &str) -> Result<(), Failed> {
    let line = |key: &str| source.lines().find_map(|line| line.strip_prefix(key));
    let run = || line("// RUN: ").unwrap().split(' ').filter_map(|word| word.split_once('='));
    let [global, local] = ["global", "local"].map(|key| {
        let sizes = run().find(|it| it.0 == key).unwrap().1;
        sizes.split('x').map(|size| size.parse().unwrap()).collect::<Vec<u64>>()
    });
    let groups: Vec<_> = global.iter().zip(&local).map(|(all, one)| all.div_ceil(*one)).collect();
    let aliases = run().filter_map(|(a, b)| Some([a.into(), b.strip_prefix('@')?.into()]));
    let options = Options {
        same_value_races: line("// SAME-VALUE").is_some(),
        bounds: false,
        aliases: aliases.collect(),
        ..options(&local, &groups)
    };
    let flags = format!("-DFAULT {}", line("// OPTIONS: ").unwrap_or_default());
    let wanted = match line("// FINDS: ").unwrap().split(':').next().unwrap() {
        _ if COLLECTIVES.iter().any(|name| source.contains(name)) => "unsupported",
        "same-value-race" => "data-race",
        kind => kind,
    };
    assert_eq!(verdict(source, &flags, &options)?, wanted);
    Ok(())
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
            expect(&source, "-cl-std=CL3.0 -DFAULT=0", sizes, "verified")?;
            expect(&source, "-cl-std=CL3.0 -DFAULT=1", sizes, kind)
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
    for entry in std::fs::read_dir(PAIRS).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        let source = std::fs::read_to_string(entry.path()).unwrap();
        let kinds = ["data-race", "same-value-race", "barrier-divergence", "async-copy"];
        if kinds.iter().any(|kind| source.contains(&format!("// FINDS: {kind}"))) {
            trials.push(Trial::test(name, move || refuses_pair(&source)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
