/*!
[config]
name: language-control-and-functions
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

int later(int);
extern int later(int value);
inline int twice(int value) { return 2 * value; }
__attribute__((overloadable)) int kind(int value) { return 1; }
int __attribute__((overloadable)) kind(float value) { return 2; }
int kind(float2 value) __attribute__((overloadable)) { return 3; }
float3 cross_product(float3 a, float3 b) { return cross(a, b); }

int classify(long value) {
    switch (value) {
    case -5: return 1;
    case 0: case 1: value = 10;
    case 2: return value;
    default: return -1;
    case 10 ... 19: break;
    case 1l << 40: return 40;
    case 'a': { return 97; }
    }
    return 7;
}

int unrolled_count(int count) {
    int done = 0, rounds = (count + 3) / 4;
    switch (count % 4) {
    case 0: do { done++;
    case 3: done++;
    case 2: done++;
    case 1: done++;
            } while (--rounds > 0);
    }
    return done;
}

kernel void inner(global int *failed, int2 pair) { CHECK(pair.y++ == 2); }

kernel void k(global int *failed, int one) {
    CHECK(classify(-5 * one) == 1 && classify(one) == 10 && classify(2 * one) == 2);
    CHECK(classify(3 * one) == -1 && classify(19 * one) == 7 && classify(20 * one) == -1);
    CHECK(classify((long)one << 40) == 40 && classify(97 * one) == 97 && unrolled_count(7 * one) == 7);
    switch ((uint)-one) { case 1: case 2: case 3: case 4: CHECK(0); break; case -1: break; default: CHECK(0); }

    int sum = 0;
    #pragma unroll 2
    for (int i = 0, j = 9; i < j; i++, j--) {
        if (i == one) continue;
        switch (i) { case 2: continue; case 3: break; }
        sum += j;
    }
    CHECK(sum == 9 + 6 + 5);
    do { if (sum++ < 22) continue; break; } while (one);
    CHECK(sum == 23);
    goto inside;
    while (sum < 30) { sum += 100; inside: sum++; }
    CHECK(sum == 125);
    if (0) { hidden: sum = 0; } else if (one) goto hidden;
    CHECK(sum == 0 && ({ if (!one) return; 1; }));

    typedef int Name;
    { Name Name = 3; CHECK(Name * one == 3); }
    { float min = 2, dot = 3; CHECK(min * dot == 6); }
    CHECK(later(one) == 2 && (twice)(one) == 2 && (min)(one, 0) == 0);
    CHECK(kind((char)one) == 1 && kind(1.0f) == 2 && kind((float2)(1)) == 3);
    CHECK(sizeof(abs((char)one)) == 1 && sizeof(pow(2.0f, 2)) == 4 && clamp((float2)(5), 0, 2).x == 2);
    CHECK(atomic_add((global uint *)failed, 0) == *failed && __func__[0] == 'k');
    inner(failed, (int2)(1, 2));
}

int later(int value) { return twice(value); }
