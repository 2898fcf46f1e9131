//! The functions of sub-groups, at each size and in tiles of one or several.

use heddle_test_support::Config;

use crate::groups::{OPERATIONS, check_with};
use crate::harness::{configs, job};
use crate::types::{CHAR, FLOAT, FLOATS, HALF, INT, LONG, Type, ULONG, USHORT};

const SIZES: [usize; 3] = [8, 16, 32];

/// `want` gets a sub-group's values and a work-item's place in it. Eight is not asked for.
fn check(
    size: usize,
    ty: Type,
    code: &str,
    local: [usize; 2],
    want: impl Fn(&[f64], usize) -> f64,
) {
    let attribute = format!("__attribute__((intel_reqd_sub_group_size({size})))");
    // Plans that are drawn at random include tiles of several sub-groups.
    let drawn: [Config; 3] =
        ["default@1", "default@2", "cranelift@3"].map(|it| it.parse().unwrap());
    let configs = [&configs()[..], &drawn].concat();
    check_with((if size == 8 { "" } else { &attribute }, &configs), ty, code, local, |all, i| {
        want(all.chunks(size).nth(i / size).unwrap(), i % size)
    });
}

#[test]
fn sub_groups_are_runs_of_linear_ids() {
    for size in SIZES {
        let attribute = format!("__attribute__((intel_reqd_sub_group_size({size})))");
        for local in [[32, 2], [7, 5], [13, 1], [1, 1]] {
            let code = "((get_sub_group_id() * 10 + get_num_sub_groups()) * 100
                + get_sub_group_size()) * 10000 + get_max_sub_group_size() * 100
                + get_sub_group_local_id()";
            check_with((&attribute, &configs()), INT, code, local, |all, i| {
                let own = (all.len() - i / size * size).min(size);
                let high = (i / size * 10 + all.len().div_ceil(size)) * 100 + own;
                (high * 10000 + size * 100 + i % size) as f64
            });
        }
    }
}

#[test]
fn reductions_and_scans() {
    let shapes =
        [[32, 2], [7, 7], [45, 1], [1, 1]].into_iter().cycle().zip(SIZES.into_iter().cycle());
    for (ty, (local, size)) in [CHAR, USHORT, INT, ULONG].into_iter().chain(FLOATS).zip(shapes) {
        for (name, identity, combine) in OPERATIONS {
            let fold = |values: &[f64]| values.iter().copied().fold(identity, combine);
            let code = |kind: &str| format!("sub_group_{kind}_{name}(x)");
            check(size, ty, &code("reduce"), local, |all, _| fold(all));
            check(size, ty, &code("scan_inclusive"), local, |all, i| fold(&all[..=i]));
            check(size, ty, &code("scan_exclusive"), local, |all, i| fold(&all[..i]));
        }
    }
}

#[test]
fn reductions_and_scans_of_the_active_work_items() {
    type Operation = (Type, &'static str, f64, fn(f64, f64) -> f64);
    let operations: [Operation; 6] = [
        (FLOAT, "add", 0.0, |a, b| a + b),
        (LONG, "mul", 1.0, |a, b| a * b),
        (HALF, "min", f64::INFINITY, f64::min),
        (CHAR, "xor", 0.0, |a, b| (a as i32 ^ b as i32).into()),
        (INT, "logical_and", 1.0, |a, b| (a != 0.0 && b != 0.0).into()),
        (INT, "logical_xor", 0.0, |a, b| ((a != 0.0) != (b != 0.0)).into()),
    ];
    for ((ty, name, identity, combine), size) in
        operations.into_iter().zip(SIZES.into_iter().cycle())
    {
        let check = |call: String, members: &dyn Fn(usize, usize) -> bool| {
            check(size, ty, &format!("x != 1 ? {call} : 9"), [25, 3], |all, i| {
                let active = (0..all.len()).filter(|&it| all[it] != 1.0 && members(i, it));
                if all[i] == 1.0 { 9.0 } else { active.map(|it| all[it]).fold(identity, combine) }
            });
        };
        check(format!("sub_group_non_uniform_reduce_{name}(x)"), &|_, _| true);
        check(format!("sub_group_non_uniform_scan_inclusive_{name}(x)"), &|own, it| it <= own);
        check(format!("sub_group_non_uniform_scan_exclusive_{name}(x)"), &|own, it| it < own);
        for cluster in [1, 4, size] {
            let call = format!("sub_group_clustered_reduce_{name}(x, {cluster})");
            check(call, &|own, it| it / cluster == own / cluster);
        }
    }
}

#[test]
fn shuffles() {
    type Source = fn(usize, usize) -> usize;
    let shuffles: [(&str, Source); 8] = [
        ("sub_group_broadcast(x, 5)", |_, _| 5),
        ("sub_group_shuffle(x, get_sub_group_local_id() * 3 % get_sub_group_size())", |i, n| {
            i * 3 % n
        }),
        ("sub_group_shuffle_xor(x, 6)", |i, _| i ^ 6),
        ("intel_sub_group_shuffle_xor(x, get_sub_group_size() - 1)", |i, n| n - 1 - i),
        ("sub_group_shuffle_up(x, min(get_sub_group_local_id(), 2u))", |i, _| i.saturating_sub(2)),
        ("sub_group_shuffle_down(x, get_sub_group_local_id() < 7)", |i, _| i + usize::from(i < 7)),
        ("sub_group_rotate(x, -3)", |i, n| (i + n - 3) % n),
        ("sub_group_clustered_rotate(x, 1, 4)", |i, _| i / 4 * 4 + (i + 1) % 4),
    ];
    for (ty, size) in [(CHAR, 8), (LONG, 16), (HALF, 8), (FLOAT, 32)] {
        for (code, source) in shuffles {
            check(size, ty, code, [48, 2], |all, i| all[source(i, size)]);
        }
        let code = "sub_group_shuffle(x, ((int)x + 3) * 5 % get_sub_group_size())";
        check(size, ty, code, [32, 2], |all, i| all[(all[i] + 3.0) as usize * 5 % size]);
        let code = format!("intel_sub_group_shuffle_down(x, ({ty})(x + 10), (int)x + 3)");
        check(size, ty, &code, [32, 2], |all, i| {
            let place = i + (all[i] + 3.0) as usize;
            all[place % size] + if place < size { 0.0 } else { 10.0 }
        });
        let code = format!("intel_sub_group_shuffle_up(({ty}2)(x + 10), ({ty}2)x, 3).y");
        check(size, ty, &code, [32, 2], |all, i| {
            all[(i + size - 3) % size] + if i >= 3 { 0.0 } else { 10.0 }
        });
    }
}

#[test]
fn votes_count_the_active_work_items() {
    for size in SIZES {
        let check = |code: &str, want: &dyn Fn(&[f64], usize, u32) -> u32| {
            check(size, LONG, &format!("x > 0 ? (long)({code}) : -1"), [15, 3], |all, i| {
                let active = (0..all.len()).map(|lane| u32::from(all[lane] > 0.0) << lane).sum();
                if all[i] > 0.0 { want(all, i, active).into() } else { -1.0 }
            });
        };
        let first = |active: u32| active.trailing_zeros() as usize;
        check("sub_group_ballot(1).x", &|_, _, active| active);
        check("sub_group_elect()", &|_, i, active| (i == first(active)).into());
        check("sub_group_broadcast_first(x)", &|all, _, active| all[first(active)] as u32);
        check("sub_group_non_uniform_any(x == 3)", &|all, _, _| all.contains(&3.0).into());
        check("sub_group_non_uniform_all(x > 1)", &|all, _, _| (!all.contains(&1.0)).into());
        check("sub_group_non_uniform_all_equal(x)", &|all, i, _| {
            all.iter().all(|&x| x <= 0.0 || x == all[i]).into()
        });
        check("sub_group_ballot_exclusive_scan(sub_group_ballot(1))", &|_, i, active| {
            (active % (1 << i)).count_ones()
        });
        check("sub_group_ballot_find_msb(sub_group_ballot(1))", &|_, _, active| active.ilog2());
        check("get_sub_group_gt_mask().x", &|_, i, _| ((1_u64 << size) - (2 << i)) as u32);
    }
}

#[test]
fn the_components_of_a_block_lie_a_sub_group_apart() {
    for size in SIZES {
        let mut job = job(&format!(
            "__attribute__((intel_reqd_sub_group_size({size})))
            kernel void k(global const ushort *in, global uint *out) {{
                uint first = 4 * {size} * get_sub_group_id();
                uint4 block = convert_uint4(intel_sub_group_block_read_us4(in + first));
                intel_sub_group_block_write4(out + first, block.wzyx * 100 + get_sub_group_local_id());
            }}"
        ));
        let (input, out) = (job.input(&Vec::from_iter(0..256_u16)), job.output::<u32>(256));
        job.launch("k", &[64], &[64], vec![input.into(), out.into()]);
        let want = (0..256).map(|i| ((i ^ (3 * size)) * 100 + i % size) as u32);
        for config in configs() {
            let got = job.run(&config.context().unwrap()).unwrap().get::<u32>(out);
            assert!(got.into_iter().eq(want.clone()), "{size} on {config}");
        }
    }
}
