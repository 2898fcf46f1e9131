//! Vector loads and stores at odd addresses, and asynchronous copies.

use crate::harness::{configs, job, pack, unpack};
use crate::types::{FLOATS, HALF, INTEGERS, Type};

/// Runs one group of five over `in`, which counts from one, and `out`, which starts as zeros.
fn check(ty: Type, body: &str, want: impl Fn(usize) -> usize) {
    const LEN: usize = 500;
    let number = |value: usize| ty.nearest((value % 120) as f64);
    let mut job = job(&format!(
        "kernel void k(global {ty} *out, global const {ty} *in) {{ size_t i = get_global_id(0); {body} }}"
    ));
    let out = job.in_out(&pack(ty, [0; LEN]));
    let input = job.input(&pack(ty, (1..=LEN).map(number)));
    job.launch("k", &[5], &[5], vec![out.into(), input.into()]);
    for config in configs() {
        let got = unpack(ty, job.run(&config.context().unwrap()).unwrap().bytes(out));
        assert_eq!(
            got,
            (0..LEN).map(|i| number(want(i))).collect::<Vec<_>>(),
            "{ty} on {config}: {body}"
        );
    }
}

fn shapes() -> impl Iterator<Item = (Type, usize)> {
    INTEGERS.into_iter().chain(FLOATS).zip([3, 2, 4, 8, 16].into_iter().cycle())
}

#[test]
fn loads_and_stores_touch_only_their_elements() {
    for (ty, n) in shapes() {
        let body = format!("vstore{n}(vload{n}(i, in + 3), i, out + 1);");
        check(ty, &body, |i| if (1..=5 * n).contains(&i) { i + 3 } else { 0 });
    }
}

#[test]
fn aligned_halves_of_three_are_four_apart() {
    check(HALF, "vstore_half3(vload_half3(i, in), i, out);", |i| if i < 15 { i + 1 } else { 0 });
    check(HALF, "vstorea_half3(vloada_half3(i, in), i, out);", |i| {
        if i < 20 && i % 4 < 3 { i + 1 } else { 0 }
    });
}

#[test]
fn copies_pass_through_local_memory() {
    for (ty, n) in shapes() {
        let size = n.next_power_of_two();
        let copy = |first: &str, second: &str| {
            format!(
                "local {ty}{n} tile[7];
                global const {ty}{n} *from = (global const {ty}{n} *)in;
                global {ty}{n} *to = (global {ty}{n} *)out;
                prefetch(from, 7);
                event_t event = async_work_group_{first}, 0);
                wait_group_events(1, &event);
                event = async_work_group_{second}, 0);
                wait_group_events(1, &event);"
            )
        };
        check(ty, &copy("strided_copy(tile, from, 7, 3", "copy(to, tile, 7"), |i| {
            if i < 7 * size { i + 2 * (i - i % size) + 1 } else { 0 }
        });
        check(ty, &copy("copy(tile, from, 7", "strided_copy(to, tile, 7, 2"), |i| {
            if i < 14 * size && i % (2 * size) < size { i - i / (2 * size) * size + 1 } else { 0 }
        });
    }
}
