//! Atomic functions of every spelling, on global and local memory.

use crate::harness::{configs, job, pack, unpack};
use crate::types::{DOUBLE, FLOAT, INT, LONG, Type, UINT, ULONG};

const ITEMS: usize = 37;

/// Each work-item applies `code` to `*p` with its own `v`, and gets the old value. Some order of the
/// work-items must explain those: the old and the final values are the first and the new ones.
fn check(ty: Type, code: &str, apply: impl Fn(i128, i128) -> i128) {
    let bits = Type::integer(ty.bits, crate::types::Kind::Signed);
    let integer = if INTEGER.contains(&ty) { ty } else { bits };
    let values: Vec<u64> =
        (0..ITEMS as i128).map(|i| integer.wrap((i - 9) * 0x0123_4567)).collect();
    let first = 0x3f81_2345;
    for space in ["global", "local"] {
        let target = if space == "local" { "&cell" } else { "total" };
        let source = format!(
            "kernel void k(global T *total, global T *values) {{
                local T cell;
                size_t i = get_local_id(0);
                if (i == 0) cell = *total;
                barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
                volatile {space} T *p = {target};
                volatile {space} atomic_T *a = (volatile {space} atomic_T *)p;
                T v = values[i], old;
                {code};
                values[i] = old;
                work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_scope_device);
                if (i == 0) *total = *p;
            }}"
        );
        let mut job = job(&source.replace("T ", &format!("{ty} ")));
        let (total, olds) = (job.in_out(&pack(ty, [first])), job.in_out(&pack(ty, values.clone())));
        job.launch("k", &[ITEMS], &[ITEMS], vec![total.into(), olds.into()]);
        for config in configs() {
            let outputs = job.run(&config.context().unwrap()).unwrap();
            let mut seen = unpack(ty, outputs.bytes(olds));
            let new = |(&old, &v)| integer.wrap(apply(integer.int(old), integer.int(v)));
            let mut made: Vec<u64> = seen.iter().zip(&values).map(new).chain([first]).collect();
            seen.extend(unpack(ty, outputs.bytes(total)));
            seen.sort_unstable();
            made.sort_unstable();
            assert_eq!(seen, made, "`{code}` on {space} {ty}, on {config}");
        }
    }
}

const INTEGER: [Type; 4] = [INT, UINT, LONG, ULONG];

type Operation = (&'static str, fn(i128, i128) -> i128);
const OPERATIONS: [Operation; 7] = [
    ("add", |a, b| a + b),
    ("sub", |a, b| a - b),
    ("and", |a, b| a & b),
    ("or", |a, b| a | b),
    ("xor", |a, b| a ^ b),
    ("min", i128::min),
    ("max", i128::max),
];

#[test]
fn the_functions_of_version_one() {
    for (ty, prefix) in INTEGER.into_iter().zip(["atomic", "atom", "atom", "atomic"]) {
        for (name, apply) in OPERATIONS {
            check(ty, &format!("old = {prefix}_{name}(p, v)"), apply);
        }
        check(ty, &format!("old = {prefix}_inc(p)"), |old, _| old + 1);
        check(ty, &format!("old = {prefix}_dec(p)"), |old, _| old - 1);
        check(ty, &format!("old = {prefix}_xchg(p, v)"), |_, v| v);
        let swap = format!("do old = *p; while ({prefix}_cmpxchg(p, old, old * 3 + v) != old)");
        check(ty, &swap, |old, v| old * 3 + v);
    }
    check(FLOAT, "old = atomic_xchg(p, v)", |_, v| v);
}

#[test]
fn the_functions_of_c11() {
    let forms = [
        ("", ""),
        ("_explicit", ", memory_order_relaxed"),
        ("_explicit", ", memory_order_acq_rel, memory_scope_device"),
    ];
    for (ty, (suffix, rest)) in INTEGER.into_iter().zip(forms.into_iter().cycle()) {
        for (name, apply) in OPERATIONS {
            check(ty, &format!("old = atomic_fetch_{name}{suffix}(a, v{rest})"), apply);
        }
    }
    for ty in [INT, ULONG, FLOAT, DOUBLE] {
        check(ty, "old = atomic_exchange(a, v)", |_, v| v);
        check(
            ty,
            "old = atomic_load(a); while (!atomic_compare_exchange_weak(a, &old, v))",
            |_, v| v,
        );
    }
}

#[test]
fn a_flag_makes_a_lock() {
    let code = "local atomic_flag lock;
        if (i == 0) atomic_flag_clear(&lock);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (bool done = false; !done;) {
            if (!atomic_flag_test_and_set(&lock)) {
                old = atomic_load(a);
                atomic_store(a, old + v);
                atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
                atomic_flag_clear(&lock);
                done = true;
            }
        }";
    check(INT, code, |old, v| old + v);
}

#[test]
fn sums_and_extremes_of_floats() {
    type Operation = (&'static str, fn(f64, f64) -> f64);
    let operations: [Operation; 4] =
        [("add", |a, b| a + b), ("sub", |a, b| a - b), ("min", f64::min), ("max", f64::max)];
    for (name, apply) in operations {
        for (ty, integer) in [(FLOAT, INT), (DOUBLE, LONG)] {
            let on_bits = |old: i128, v: i128| {
                let [old, v] = [old, v].map(|bits| ty.real(integer.wrap(bits)));
                ty.nearest(apply(old, v)).into()
            };
            // The values are of every size, so the sums round. Some are NaNs, which extremes skip.
            let operand = if name.starts_with('m') { "v" } else { "(isnan(v) ? 1 : v)" };
            let code =
                format!("old = atomic_fetch_{name}_explicit(a, {operand}, memory_order_relaxed)");
            check(ty, &code, |old, v| {
                let is_replaced = operand != "v" && ty.real(integer.wrap(v)).is_nan();
                on_bits(old, if is_replaced { ty.nearest(1.0).into() } else { v })
            });
        }
    }
}
