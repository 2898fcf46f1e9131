/*!
[config]
name: language-builtin-bits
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

// Holds as a constant expression, and for an `x` that is known only at run time.
#define BOTH(type, value, ...) { \
    { const type x = value; _Static_assert(__VA_ARGS__, ""); } \
    { type x = (type)(value) * one; CHECK(__VA_ARGS__); } }

kernel void k(global int *failed, global uint *ones) {
    uint g = get_global_id(0), one = ones[g];
    BOTH(uchar, 0x1d, __builtin_bitreverse8(x) == 0xb8 && __builtin_rotateleft8(x, 12) == 0xd1);
    BOTH(uchar, 0x1d, __builtin_rotateright8(x, 1) == 0x8e && __builtin_rotateright8(x, 8) == x);
    BOTH(uchar, 0x1c, __builtin_clzg(x) == 3 && __builtin_ctzg(x, -1) == 2 && __builtin_popcountg(x) == 3);
    BOTH(ushort, 0x1234, __builtin_bitreverse16(x) == 0x2c48 && __builtin_bswap16(x) == 0x3412);
    BOTH(ushort, 0x1234, __builtin_rotateright16(x, 4) == 0x4123 && __builtin_rotateleft16(x, 4) == 0x2341);
    BOTH(ushort, 0x1234, __builtin_clzs(x) == 3 && __builtin_ctzs(x) == 2);
    BOTH(uint, 0x12345678, __builtin_bitreverse32(x) == 0x1e6a2c48 && __builtin_bswap32(x) == 0x78563412);
    BOTH(uint, 0x12345678, __builtin_rotateright32(x, 36) == 0x81234567 && __builtin_parity(x) == 1);
    BOTH(uint, 0x12345678, __builtin_ffs(x) == 4 && __builtin_clrsb(x) == 2 && __builtin_clrsbl(x) == 34);
    BOTH(ulong, 0x0123456700000000, __builtin_bitreverse64(x) == 0xe6a2c480 && __builtin_ffsl(x) == 33);
    BOTH(ulong, 0x0123456700000000, __builtin_rotateright64(x, 40) == 0x6700000000012345);
    BOTH(ulong, 0x0123456700000000, __builtin_parityl(x) == 0 && __builtin_clzl(x) == 7);
    BOTH(int, 0, __builtin_ffs(x) == 0 && __builtin_clrsb(x) == 31 && __builtin_clzg((uint)x, 77) == 77);
    BOTH(int, -1, __builtin_clrsb(x) == 31 && __builtin_clrsbl(x) == 63 && __builtin_abs(x) - 2 < 0);
    BOTH(int, INT_MIN, __builtin_clrsb(x) == 0 && __builtin_ffs(x) == 32 && __builtin_labs(x) == 1L << 31);
    BOTH(int, 37, __builtin_align_up(x, 16) == 48 && __builtin_align_down(x, 16) == 32);
    BOTH(int, 48, __builtin_align_up(x, 16) == 48 && __builtin_is_aligned(x, 16) && !__builtin_is_aligned(x, 32));
    CHECK(__builtin_ffs(one << g) == g + 1 && __builtin_bitreverse32(one << g) == 0x80000000 >> g);

    // Each operand is evaluated once.
    uint n = one;
    int first = __builtin_ffs(n++), signs = __builtin_clrsb(n++), reversed = __builtin_bitreverse8(n++);
    __builtin_prefetch(ones + n++);
    __builtin_assume(n == 5);
    CHECK(first == 1 && signs == 29 && reversed == 0xc0 && __builtin_expect(n, 0) == 5);
    if (n != 5) __builtin_trap();
    if (n == 6) __builtin_unreachable();

    int4 v = (int4)(3, -7, 5, 2) * (int)one;
    CHECK(__builtin_reduce_add(v) == 3 && __builtin_reduce_mul(v) == -210 && __builtin_reduce_min(v) == -7);
    CHECK(__builtin_reduce_or(v) == -1 && __builtin_reduce_max(convert_float4(v)) == 5);
    CHECK(all(__builtin_elementwise_abs(v) == (int4)(3, 7, 5, 2)) && __builtin_elementwise_max(v, -v).y == 7);
    CHECK(__builtin_fmaxf(one, 2) == 2 && __builtin_ldexp(3, one) == 6 && __builtin_copysignf(one, -1) == -1);
    CHECK(__builtin_powif(-2, 3 * one) == -8);
    CHECK(__builtin_isnan(NAN * one) && !__builtin_isinf(1e300 * one) && sizeof __builtin_expf(one) == 4);
}
