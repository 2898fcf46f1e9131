//! Work-item functions, and the collective functions of work-groups.

use heddle_kernels::host::Rng;
use heddle_test_support::Config;

use crate::harness::{configs, job, pack, unpack};
use crate::types::{FLOATS, INT, Kind, LONG, Type, UINT, ULONG};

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
    check_with(("", &configs()), ty, code, local, want);
}

/// The same, with an attribute of the kernel and on these configurations.
pub fn check_with(
    (attribute, configs): (&str, &[Config]),
    ty: Type,
    code: &str,
    local: [usize; 2],
    want: impl Fn(&[f64], usize) -> f64,
) {
    let size = local[0] * local[1];
    let least = if ty.kind == Kind::Unsigned { 0 } else { -3 };
    let values = Rng::named(code).vec(2 * size, |rng| rng.range(least..4) as f64);
    let mut job = job(&format!(
        "{attribute} kernel void k(global {ty} *data) {{
            {ty} x = data[get_global_linear_id()];
            data[get_global_linear_id()] = {code};
        }}"
    ));
    let data = job.in_out(&pack(ty, values.iter().map(|&value| ty.nearest(value))));
    job.launch("k", &[local[0], 2 * local[1]], &local, vec![data.into()]);
    let wants =
        values.chunks(size).flat_map(|group| (0..size).map(|place| ty.nearest(want(group, place))));
    let wants: Vec<u64> = wants.collect();
    for config in configs {
        let got = unpack(ty, job.run(&config.context().unwrap()).unwrap().bytes(data));
        assert_eq!(got, wants, "{attribute} {code} of {ty} on {config}");
    }
}

type Operation = (&'static str, f64, fn(f64, f64) -> f64);
pub const OPERATIONS: [Operation; 3] = [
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

#[test]
fn a_narrow_integer_is_summed_as_an_int() {
    check(INT, "work_group_reduce_add((char)(x + 100))", [9, 1], |all, _| {
        all.iter().sum::<f64>() + 900.0
    });
}
