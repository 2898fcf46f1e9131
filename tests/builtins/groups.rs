//! Work-item functions, and the collective functions of work-groups and sub-groups.

use heddle_kernels::host::Rng;

use crate::harness::{configs, job, pack, unpack};
use crate::types::{CHAR, FLOAT, FLOATS, HALF, INT, Kind, LONG, Type, UINT, ULONG, USHORT};

#[test]
fn work_item_functions_take_any_dimension() {
    let mut job = job("kernel void k(global ulong *out, global const uint *dims) {
        out += 50 * get_global_linear_id();
        for (int i = 0; i < 5; i++, out += 10) {
            uint d = dims[i];
            vstore8((ulong8)(get_global_id(d), get_local_id(d), get_group_id(d), get_global_offset(d),
                get_global_size(d), get_local_size(d), get_enqueued_local_size(d), get_num_groups(d)), 0, out);
            out[8] = get_local_linear_id();
            out[9] = get_work_dim();
        }
    }");
    let (global, local, offset) = ([6, 4], [3, 2], [10, 20]);
    let (out, dims) = (job.output::<u64>(24 * 50), job.input(&[0, 1, 2, 3, u32::MAX]));
    job.launch("k", &global, &local, vec![out.into(), dims.into()]);
    job.launches[0].range.offset = offset.into();
    let mut want = Vec::new();
    for id in (0..24).map(|item| [item % 6, item / 6]) {
        for d in 0..5 {
            want.extend(match id.get(d) {
                Some(i) => [
                    i + offset[d],
                    i % local[d],
                    i / local[d],
                    offset[d],
                    global[d],
                    local[d],
                    local[d],
                    2,
                ],
                None => [0, 0, 0, 0, 1, 1, 1, 1],
            });
            want.extend([id[0] % 3 + id[1] % 2 * 3, 2]);
        }
    }
    for config in configs() {
        assert_eq!(
            job.run(&config.context().unwrap()).unwrap().get::<usize>(out),
            want,
            "{config}"
        );
    }
}

/// `want` gets a group's values and a work-item's place in it.
fn check(ty: Type, code: &str, local: [usize; 2], want: impl Fn(&[f64], usize) -> f64) {
    let size = local[0] * local[1];
    let least = if ty.kind == Kind::Unsigned { 0 } else { -3 };
    let values = Rng::named(code).vec(2 * size, |rng| rng.range(least..4) as f64);
    let mut job = job(&format!(
        "kernel void k(global {ty} *data) {{
            {ty} x = data[get_global_linear_id()];
            data[get_global_linear_id()] = {code};
        }}"
    ));
    let data = job.in_out(&pack(ty, values.iter().map(|&value| ty.nearest(value))));
    job.launch("k", &[local[0], 2 * local[1]], &local, vec![data.into()]);
    let wants =
        values.chunks(size).flat_map(|group| (0..size).map(|place| ty.nearest(want(group, place))));
    let wants: Vec<u64> = wants.collect();
    for config in configs() {
        let got = unpack(ty, job.run(&config.context().unwrap()).unwrap().bytes(data));
        assert_eq!(got, wants, "{code} of {ty} on {config}");
    }
}

type Operation = (&'static str, f64, fn(f64, f64) -> f64);
const OPERATIONS: [Operation; 3] = [
    ("add", 0.0, |a, b| a + b),
    ("min", f64::INFINITY, f64::min),
    ("max", -f64::INFINITY, f64::max),
];

#[test]
fn reductions_and_scans() {
    let sizes = [[37, 15], [1, 1], [13, 1]].into_iter().cycle();
    for (ty, local) in [INT, UINT, LONG, ULONG].into_iter().chain(FLOATS).zip(sizes) {
        for (name, identity, combine) in OPERATIONS {
            let fold = |values: &[f64]| values.iter().copied().fold(identity, combine);
            check(ty, &format!("work_group_reduce_{name}(x)"), local, |all, _| fold(all));
            check(ty, &format!("work_group_scan_inclusive_{name}(x)"), local, |all, i| {
                fold(&all[..=i])
            });
            check(ty, &format!("work_group_scan_exclusive_{name}(x)"), local, |all, i| {
                fold(&all[..i])
            });
        }
    }
}

#[test]
fn broadcasts_and_votes() {
    for ty in [INT, ULONG].into_iter().chain(FLOATS) {
        let twice = "work_group_broadcast(x, 3) + work_group_broadcast(x, 7)";
        check(ty, twice, [9, 1], |all, _| all[3] + all[7]);
        check(ty, "work_group_broadcast(x, 2, 1, 0)", [5, 3], |all, _| all[7]);
    }
    for limit in [-4, 0, 4] {
        let holds = |&x: &f64| x < f64::from(limit);
        check(INT, &format!("!!work_group_any(x < {limit})"), [7, 3], |all, _| {
            all.iter().any(holds).into()
        });
        check(INT, &format!("!!work_group_all(x < {limit})"), [7, 3], |all, _| {
            all.iter().all(holds).into()
        });
    }
}

/// `want` gets a sub-group's values and a work-item's place in it.
fn check_sub_groups(ty: Type, code: &str, local: [usize; 2], want: impl Fn(&[f64], usize) -> f64) {
    check(ty, code, local, |all, i| want(all.chunks(8).nth(i / 8).unwrap(), i % 8));
}

#[test]
fn sub_groups_are_runs_of_eight_linear_ids() {
    for local in [[16, 2], [7, 3], [13, 1], [1, 1]] {
        let code = "get_sub_group_id() * 1000 + get_num_sub_groups() * 100
            + get_sub_group_size() * 10 + get_sub_group_local_id()";
        check(INT, code, local, |all, i| {
            let size = (all.len() - i / 8 * 8).min(8);
            (i / 8 * 1000 + all.len().div_ceil(8) * 100 + size * 10 + i % 8) as f64
        });
    }
}

#[test]
fn sub_group_reductions_and_scans() {
    let sizes = [[16, 2], [7, 3], [13, 1], [1, 1]].into_iter().cycle();
    for (ty, local) in [CHAR, USHORT, INT, ULONG].into_iter().chain(FLOATS).zip(sizes) {
        for (name, identity, combine) in OPERATIONS {
            let fold = |values: &[f64]| values.iter().copied().fold(identity, combine);
            let code = |kind: &str| format!("sub_group_{kind}_{name}(x)");
            check_sub_groups(ty, &code("reduce"), local, |all, _| fold(all));
            check_sub_groups(ty, &code("scan_inclusive"), local, |all, i| fold(&all[..=i]));
            check_sub_groups(ty, &code("scan_exclusive"), local, |all, i| fold(&all[..i]));
        }
    }
}

#[test]
fn sub_group_shuffles() {
    type Source = fn(usize) -> usize;
    let shuffles: [(&str, Source); 7] = [
        ("sub_group_broadcast(x, 5)", |_| 5),
        ("sub_group_shuffle(x, get_sub_group_local_id() * 3 % 8)", |i| i * 3 % 8),
        ("sub_group_shuffle_xor(x, 6)", |i| i ^ 6),
        ("sub_group_shuffle_up(x, min(get_sub_group_local_id(), 2u))", |i| i.saturating_sub(2)),
        ("sub_group_shuffle_down(x, get_sub_group_local_id() < 7)", |i| (i + 1).min(7)),
        ("sub_group_rotate(x, -3)", |i| (i + 5) % 8),
        ("sub_group_clustered_rotate(x, 1, 4)", |i| i / 4 * 4 + (i + 1) % 4),
    ];
    for ty in [CHAR, LONG, HALF, FLOAT] {
        for (code, source) in shuffles {
            check_sub_groups(ty, code, [12, 2], |all, i| all[source(i)]);
        }
        check_sub_groups(ty, "sub_group_shuffle(x, (int)x + 3)", [12, 2], |all, i| {
            all[(all[i] + 3.0) as usize]
        });
    }
}

#[test]
fn sub_group_votes_count_the_active_work_items() {
    let check = |code: &str, want: &dyn Fn(&[f64], usize, u32) -> u32| {
        check_sub_groups(INT, &format!("x > 0 ? {code} : -1"), [7, 3], |all, i| {
            let active = (0..all.len()).map(|lane| u32::from(all[lane] > 0.0) << lane).sum();
            if all[i] > 0.0 { want(all, i, active).into() } else { -1.0 }
        });
    };
    let first = |active: u32| active.trailing_zeros() as usize;
    check("(int)sub_group_ballot(1).x", &|_, _, active| active);
    check("sub_group_elect()", &|_, i, active| (i == first(active)).into());
    check("sub_group_broadcast_first(x)", &|all, _, active| all[first(active)] as u32);
    check("sub_group_non_uniform_any(x == 3)", &|all, _, _| all.contains(&3.0).into());
    check("sub_group_non_uniform_all(x > 1)", &|all, _, _| (!all.contains(&1.0)).into());
    check("sub_group_non_uniform_all_equal(x)", &|all, i, _| {
        all.iter().all(|&x| x <= 0.0 || x == all[i]).into()
    });
    check("(int)sub_group_ballot_exclusive_scan(sub_group_ballot(1))", &|_, i, active| {
        (active % (1 << i)).count_ones()
    });
    check("(int)sub_group_ballot_find_msb(sub_group_ballot(1))", &|_, _, active| active.ilog2());
    check("(int)get_sub_group_gt_mask().x", &|_, i, _| 256 - (2 << i));
}
