/*!
[config]
name: language-vectors
clc_version_min: 12
kernel_name: k

[test]
name: no check fails
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer int[1] 0
arg_in: 1 int 1
arg_out: 0 buffer int[1] 0
!*/
// The result is the line of a check that failed. `one` is 1, but no constant.
#define CHECK(...) if (!(__VA_ARGS__)) *failed = __LINE__

typedef float Pair __attribute__((ext_vector_type(2)));
constant int4 table[2] = {(int4)(1, 2, 3, 4) * 2, 7};
constant float4 joined = (float4)((float2)(1, 2), 3, 4).wzyx;

int3 reversed(int3 v) { return v.zyx; }

kernel void k(global int *failed, int one) {
    int4 v = (int4)(one, (int2)(2, 3), 4);
    CHECK(all(v == (int4){1, 2, 3, 4}) && all((int4)(one) == 1) && all((int4)one == 1));
    CHECK(all(v.wzyx.xy == (int2)(4, 3)) && v.s3 == 4 && v.b == 3 && v.hi.lo == 3 && v.odd.y == 4);
    CHECK(all(v.xxyyzzww.even == v) && (v + v).z == 6 && v[2] == 3 && v[one] == 2 && (v * 2)[one] == 4);
    v.wx = v.xw;
    v.hi.x += 10;
    v[one] = 9;
    CHECK(all(v == (int4)(4, 9, 13, 1)));
    v.yz++;
    CHECK(all(v == (int4)(4, 10, 14, 1)) && all(reversed(v.xyz) == (int3)(14, 10, 4)));

    CHECK(all((v > 5) == (int4)(0, -1, -1, 0)) && all(!(v - 4) == (int4)(-1, 0, 0, 0)));
    CHECK(all((v - 4 && v - 1) == (int4)(0, -1, -1, 0)) && all((v - 4 || 0) == (int4)(0, -1, -1, -1)));
    CHECK(all(((int4)(1, -1, 0, INT_MIN) * one ? v : 0) == (int4)(0, 10, 0, 1)));
    CHECK(all((v > 5 ? 1.0f : 2.0f) == (float4)(2, 1, 1, 2)) && all((one ? v : 0) == v));
    CHECK(sizeof((double2)(1) < 2) == 16 && sizeof((char4)(1) == (char)1) == 4 && vec_step(v.xyz) == 4);

    uchar4 bytes = (uchar4)(200, 1, 2, 3) * (uchar)one;
    CHECK((bytes + bytes).x == 144 && (bytes << 9).y == 2 && (~bytes).y == 254 && (-bytes).y == 255);
    CHECK((bytes / (uchar)3).x == 66 && (as_char4(bytes) >> 1).x == -28);
    CHECK(as_uint(bytes) == 0x030201c8 && as_uchar8(0x0102030405060708l * one).s1 == 7);
    CHECK(as_ushort2(bytes).y == 0x0302 && as_long2(v).y == 0x10000000e && as_int3(v).z == 14);
    bool yes = one;
    int2 assigned = yes;
    CHECK(all((int2)yes == -1) && all(assigned == -1) && all((int2)(yes) == 1) && all(v * yes == v));
    CHECK(all((int2)(2.5f * one) == 2));

    int3 three = (int3)(1, 2, 3) * one;
    three.hi = (int2)(8, 9);
    CHECK(all(three == (int3)(1, 2, 8)) && sizeof(three) == 16);
    short16 wide = (short16)((short8)(one), (short4)(2), (short3)(3), 4);
    CHECK(wide.sF == 4 && wide.sc == 3 && wide.hi.lo.x == 2 && wide.S7 == 1);
    Pair pair = {1, 2};
    CHECK(dot(pair, pair) == 5 && table[one - 1].w == 8 && table[one].y == 7 && joined.x == 4);
}
