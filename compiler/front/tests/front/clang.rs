//! What programs take from Clang: its macros, its built-ins and its forms of declaration.

use heddle_front::Linkage;
use heddle_ir::Op;

use crate::{build, compile};

#[track_caller]
fn holds(condition: &str) {
    let log = build(&format!("_Static_assert({condition}, \"\");"), "-Werror").log;
    assert_eq!(log.to_string(), "");
}

#[test]
fn the_macros_of_each_integer_type_agree_with_it() {
    let mut families = vec![("SIZE".to_owned(), 64, false), ("PTRDIFF".to_owned(), 64, true)];
    for (sign, signed) in [("", true), ("U", false)] {
        families.extend(["MAX", "PTR"].map(|kind| (format!("{sign}INT{kind}"), 64, signed)));
        for kind in ["", "_LEAST", "_FAST"] {
            families.extend([8, 16, 32, 64].map(|n| (format!("{sign}INT{kind}{n}"), n, signed)));
        }
    }
    for (name, bits, signed) in families {
        let (ty, max) = (format!("__{name}_TYPE__"), format!("__{name}_MAX__"));
        let format = format!("__{name}_FMT{}__", if signed { 'd' } else { 'x' });
        holds(&format!(
            "sizeof({ty}) * 8 == {bits} && __{name}_WIDTH__ == {bits} && (({ty})-1 < 0) == {signed}
            && {max} == {}UL && __builtin_types_compatible_p(__typeof__({max}), __typeof__(+({ty})0))
            && sizeof {format} > 1",
            u64::MAX >> (64 - bits + u32::from(signed)),
        ));
    }
    holds("sizeof __INT64_C(1) == 8 && __UINT32_C(0) - 1 > 0 && __INT8_C(5) == 5");
    holds("__LONG_LONG_MAX__ == LONG_MAX && __SIZEOF_LONG_LONG__ == 8 && __INT_MAX__ == INT_MAX");
}

#[test]
fn the_macros_of_the_floats_agree_with_the_standard_ones() {
    for (own, standard) in [("FLT16", "HALF"), ("FLT", "FLT"), ("DBL", "DBL")] {
        for limit in "DIG MANT_DIG MAX_10_EXP MAX_EXP MIN_10_EXP MIN_EXP MAX MIN EPSILON".split(' ')
        {
            holds(&format!("__{own}_{limit}__ == {standard}_{limit}"));
        }
        holds(&format!("__{own}_DENORM_MIN__ == {standard}_MIN * {standard}_EPSILON"));
    }
}

#[test]
fn has_builtin_answers_for_what_can_be_called() {
    for name in "memcpy memcmp add_overflow umull_overflow addcb ffsl clzg bitreverse8 trap \
        nontemporal_store bit_cast erf erff reduce_add elementwise_abs"
        .split(' ')
    {
        holds(&format!("__has_builtin(__builtin_{name})"));
    }
    for name in ["sin", "__builtin_alloca", "__builtin_bswap8", "__builtin_amdgcn_s_barrier"] {
        holds(&format!("!__has_builtin({name})"));
    }
}

#[test]
fn a_program_may_give_these_names_its_own_meaning() {
    let source = "
        #define __INT32_TYPE__ long
        #define __has_warning(x) 0
        #define __builtin_ffs(x) 0
        typedef __INT32_TYPE__ __auto_type;
        int __builtin_memcpy(int x) { return x; }
        int __builtin_addc(int a, int b, int c, global uint *d) { return a; }
        int asm(int x) { return x; }
        kernel void k(global uint *a) {
            __auto_type x;
            asm(__builtin_memcpy(__builtin_ffs(x)));
            __builtin_addc(1u, 2u, 3u, a);
        }";
    let module = build(source, "-Werror").module;
    assert_eq!(module.functions.len(), 4);
    assert!(module.functions.values().all(|func| func.exported));
}

#[test]
fn a_unit_leaves_out_a_function_with_assembly_that_its_kernels_do_not_reach() {
    let source = b"int lane(void) __asm__(\"id\"); int lane(void) { __asm__(\"nop\"); return 1; }
        kernel void k() {}";
    let module = compile(source, "", Linkage::Separate).unwrap().module;
    let defined = module.functions.values().map(|func| (func.name.as_str(), func.defined));
    assert_eq!(defined.collect::<Vec<_>>(), [("lane", false), ("k", true)]);
}

#[test]
fn empty_assembly_hides_a_float_from_fast_math() {
    let volatile_loads = |options| {
        let source = "kernel void k(float x) { __asm__(\"\" : \"+r\"(x)); }";
        let module = build(source, options).module;
        let values = module.functions[module.kernels[0].function].values.values();
        values.filter(|inst| matches!(inst.op, Op::Load(access) if access.volatile)).count()
    };
    assert_eq!((volatile_loads(""), volatile_loads("-cl-fast-relaxed-math")), (0, 1));
}

#[test]
fn a_flexible_array_makes_its_variable_larger() {
    let source = "constant struct { char n; short3 rest[]; } table = {1, {[2] = 5}};";
    let module = compile(source.as_bytes(), "", Linkage::Separate).unwrap().module;
    assert_eq!(module.globals.values().map(|global| global.size).collect::<Vec<_>>(), [32]);
}
