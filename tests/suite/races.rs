//! Check mode on random accesses: it must report the cells that a list of all pairs finds racy.

use std::collections::BTreeSet;

use heddle_kernels::host::{Result, Rng};
use heddle_test_support::Config;

use crate::checks::findings;

const KERNELS: usize = 12;
/// Few enough that each access is checked in line.
const CELLS: usize = 20;
const ACCESSES: usize = 5;
const PHASES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Read,
    Write,
    Atomic,
}

struct PlannedAccess {
    group: usize,
    phase: usize,
    item: usize,
    kind: Kind,
}

fn has_race(accesses: &[PlannedAccess], global: bool) -> bool {
    let race = |a: &PlannedAccess, b: &PlannedAccess| {
        let unordered =
            if a.group == b.group { a.phase == b.phase && a.item != b.item } else { global };
        unordered && (a.kind != b.kind || a.kind == Kind::Write)
    };
    accesses.iter().any(|a| accesses.iter().any(|b| race(a, b)))
}

/// Its source, and its racy cells.
fn kernel(name: &str, space: &str, element: &str, rng: &mut Rng) -> (String, Vec<usize>) {
    let kinds = [Kind::Read, Kind::Read, Kind::Read, Kind::Read, Kind::Write, Kind::Atomic];
    let kinds = &kinds[..kinds.len() - usize::from(element != "int")];
    let (mut phases, mut racy) = (vec![String::new(); PHASES], Vec::new());
    for cell in 0..CELLS {
        let (groups, used) = (1 + rng.below(2), 1 + rng.below(PHASES));
        let accesses = rng.vec(ACCESSES, |rng| PlannedAccess {
            group: rng.below(groups),
            phase: rng.below(used),
            item: rng.pick(&[0, 1, 2, 2, 2]),
            kind: rng.pick(kinds),
        });
        for (step, PlannedAccess { group, phase, item, kind }) in (1..).zip(&accesses) {
            let statement = match kind {
                Kind::Read => format!("sum += cells[{cell}]"),
                Kind::Write => format!("cells[{cell}] = {step}0"),
                Kind::Atomic => format!("atomic_inc(cells + {cell})"),
            };
            phases[*phase] += &format!("if (g == {group} && l == {item}) {statement};\n");
        }
        racy.extend(has_race(&accesses, space == "global").then_some(cell));
    }
    let (data, start) = match space {
        "global" => ("cells=0", String::new()),
        _ => ("", format!("if (l == 0) for (int i = 0; i < {CELLS}; i++) cells[i] = 0;")),
    };
    let body = [start].into_iter().chain(phases).collect::<Vec<_>>();
    let body = body.join("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n");
    let source = format!(
        "// RUN: kernel={name} global=6 local=3 {data}
kernel void {name}(global int *out, {space} {element} *cells) {{
int g = get_group_id(0), l = get_local_id(0), sum = 0;
{body}out[get_global_id(0)] = sum;
}}\n"
    );
    (source, racy)
}

pub fn random(space: &str, element: &str) -> Result<()> {
    let (mut rng, mut source, mut want) = (Rng::named(element), String::new(), BTreeSet::new());
    for name in (0..KERNELS).map(|index| format!("k{index}")) {
        let (text, racy) = kernel(&name, space, element, &mut rng);
        source += &text;
        want.extend(racy.into_iter().map(|cell| (name.clone(), Some(cell as i64))));
    }
    assert!((KERNELS..KERNELS * (CELLS - 1)).contains(&want.len()), "both verdicts are tested");
    let found = findings(&source, Config::DEFAULT)?;
    let found: BTreeSet<_> = found.into_iter().map(|it| (it.kernel, it.index)).collect();
    let wrong: Vec<_> = found.symmetric_difference(&want).collect();
    if wrong.is_empty() { Ok(()) } else { Err(format!("wrong about {wrong:?}:\n{source}").into()) }
}
