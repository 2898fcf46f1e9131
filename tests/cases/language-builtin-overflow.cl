/*!
[config]
name: language-builtin-overflow
clc_version_min: 12
kernel_name: k

[test]
name: no check fails
dimensions: 1
global_size: 24 0 0
local_size: 8 0 0
arg_in: 0 buffer int[24] 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
arg_in: 1 buffer uint[24] 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
arg_out: 0 buffer int[24] 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
!*/
// A work-item's result is the line of a check that failed. Each element of `ones` is 1.
#define CHECK(...) if (!(__VA_ARGS__)) failed[get_global_id(0)] = __LINE__

#define GIVES(call, type, wrapped, overflows) { type r; bool o = call; CHECK(r == wrapped && o == overflows); }

kernel void k(global int *failed, global uint *ones) {
    local uint shared[8];
    uint g = get_global_id(0), one = ones[g];
    int most = INT_MAX * one, minus = -one;
    ulong all = ULONG_MAX * one;
    GIVES(__builtin_sadd_overflow(most, 1, &r), int, INT_MIN, true);
    GIVES(__builtin_ssub_overflow(minus, most, &r), int, INT_MIN, false);
    GIVES(__builtin_smul_overflow(most, 2, &r), int, -2, true);
    GIVES(__builtin_smull_overflow(most, -2, &r), long, -4294967294, false);
    GIVES(__builtin_uaddl_overflow(all, 2, &r), ulong, 1, true);
    GIVES(__builtin_usub_overflow(g, 10, &r), uint, g - 10, (g < 10));
    GIVES(__builtin_umul_overflow(g, 1u << 28, &r), uint, g << 28, (g > 15));
    GIVES(__builtin_add_overflow(minus, g, &r), uint, g - 1, (g == 0));
    GIVES(__builtin_add_overflow(all, minus, &r), long, -2, true);
    GIVES(__builtin_sub_overflow(all - 5, all, &r), char, -5, false);
    GIVES(__builtin_mul_overflow(all, all, &r), ulong, 1, true);
    GIVES(__builtin_mul_overflow(minus, 1UL << 63, &r), long, LONG_MIN, false);
    GIVES(__builtin_mul_overflow((uchar)g, 16, &r), uchar, g % 16 * 16, (g > 15));

    // The result may lie in any address space, and be an operand too.
    local uint *cell = shared + get_local_id(0);
    *cell = 7;
    CHECK(__builtin_sub_overflow(*cell, 8, cell) && *cell == UINT_MAX);
    CHECK(!__builtin_add_overflow(ones[g], 0L, ones + g) && ones[g] == 1);

    uchar b;
    ushort s;
    uint c;
    ulong l;
    CHECK(__builtin_addcb(255, 0, one, &b) == 0 && b == 1 && __builtin_subcb(5, 4, one, &b) == 0 && b == 0);
    CHECK(__builtin_addcs(65535, 65535, one, &s) == 65535 && s == 1);
    CHECK(__builtin_subcs(0, 0, one, &s) == 65535 && s == 1);
    CHECK(__builtin_addc(minus, g, 0, &c) == g - 1 && c == (g > 0));
    CHECK(__builtin_subc(g, 3, one, cell) == g - 4 && *cell == (g < 4));
    CHECK(__builtin_addcl(all, 1, 0, &l) == 0 && __builtin_addcl(5, 6, l, &l) == 12 && l == 0);
    CHECK(__builtin_subcl(0, all, one, &l) == 0 && l == 1);
}
