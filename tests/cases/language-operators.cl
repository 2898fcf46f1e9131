/*!
[config]
name: language-operators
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

int bump(int *counter) { return ++*counter; }

kernel void k(global int *failed, int one) {
    CHECK(sizeof(2147483647) == 4 && sizeof(2147483648) == 8 && sizeof(0x80000000) == 4);
    CHECK(010 == 8 && 0b11 == 3 && 'a' == 97 && '\377' == -1 && '\x41' == 'A' && '\n' == 10);
    CHECK(0x1.8p1f == 3 && as_uint(0x1p-149f) == 1 && as_uint(0x1.000001p0f) == 0x3f800000);
    CHECK(as_uint(0x1.0000010000000000001p0f) == 0x3f800001 && as_ulong(0x.8p-1073) == 1);
    CHECK(as_uint(0x1.000003p0f) == 0x3f800002 && 1.e1f == 10 && .5 == 0.5f);
    CHECK(-one > 1u && -one < 1l && (uchar)-one == 255 && (char)(one * 200) == -56);
    CHECK(-7 / (2 * one) == -3 && -7 % (2 * one) == -1 && -7u / (2 * one) == 0x7ffffffc);
    CHECK(one << 33 == 2 && (long)one << 33 == 1l << 33 && (uchar)one << 8 == 256);
    CHECK(-one >> 4 == -1 && (uint)-one >> 28 == 15 && sizeof(one << 1l) == 4);
    CHECK((int)(-2.9f * one) == -2 && (uint)(3e9f * one) == 3000000000u && (uchar)(200.5f * one) == 200);
    CHECK((float)(uint)-one == 0x1p32f && (double)(ulong)-one == 0x1p64 && (float)(char)-one == -1);
    CHECK((bool)(0.25f * one) == 1 && (bool)(256 * one) == 1 && !(bool)(-0.0f * one));

    float nan = NAN * one;
    CHECK(!(nan < 1) && !(nan >= 1) && nan != nan && nan && !!nan);
    CHECK(as_uint(-(0.0f * one)) == 0x80000000);

    uchar small = 250;
    small += 10 * one;
    CHECK(small == 4 && small-- == 4 && --small == 2);
    int whole = 7;
    whole *= 0.5f * one;
    CHECK(whole == 3);
    bool flag = 0;
    flag += 2;
    CHECK(flag == 1);

    int count = 0;
    CHECK((one || bump(&count)) && !(!one && bump(&count)) && count == 0);
    CHECK((one ? bump(&count) : bump(&count) + 10) == 1 && count == 1);
    CHECK((bump(&count) ?: 9) == 2 && count == 2 && (one - 1 ?: 9) == 9);
    CHECK((bump(&count), count) == 3 && sizeof(bump(&count)) == 4 && count == 3);
    int both = one > 0 && bump(&count) > 0;
    CHECK(both == 1);
    count += bump(&count);
    CHECK(count == 10);

    int items[3] = {1, 2, 3}, *p = items;
    *p++ += 5;
    CHECK(items[0] == 6 && *p == 2 && p - items == 1 && 1[p] == 3 && p[-one] == 6 && p > items);
    CHECK((char *)((void *)p + 4) - (char *)items == 8 && p != 0 && !(p == NULL));
    struct Odd { char bytes[3]; } odd[5];
    CHECK(&odd[4 * one] - odd == 4 && odd - &odd[2] == -2);

    CHECK(({ int t = one + 1; t * t; }) == 4);
    __typeof__(small) same = 257 * one;
    CHECK(same == 1 && _Generic(same + 1, int: 1, default: 0) && _Generic(1.0f, int: 0, float: 1));
    CHECK(__builtin_popcount(7 * one) == 3 && __builtin_bswap32(one) == 1 << 24);
    CHECK(__builtin_expect(one, 0) == 1 && __builtin_clz(one) == 31);

    float a = 3 * one, b = 5 * one, c = 7 * one;
    CHECK(a * b + c == 22 && a * b - c == 8 && c - a * b == -8 && (c -= a * b) == -8);
}
