/*!
[config]
name: language-clang-declarations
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

#define LARGER(a, b) ({ __auto_type left = (a); __auto_type right = (b); left > right ? left : right; })

enum Small : uchar;
enum Small : uchar { LOW = 1, HIGH = 200, NEXT };
typedef enum : long { FAR = 1L << 40, BELOW = -1 } Wide;
struct Tagged { enum Small kind; char rest; };

typedef struct { int a, b; } Pair;
struct Table { uint count; Pair entry[]; };
struct Text { char length, letters[]; };
constant struct Table braced = {2, {{1, 2}, {3}}}, elided = {2, 5, 6, 7, 8};
constant struct Table designated = {.entry = {[2] = {.b = 9}}, .count = 3};
constant struct Text text = {3, "abc"};

typedef uint Step(uint);
Step twice;
uint twice(uint x) { return 2 * x; }

__asm__("");
uint lane(void) { uint n; __asm__ volatile("mov.u32 %0, %%laneid;" : "=r"(n)); return n; }

kernel void k(global int *failed, global uint *ones) {
    uint g = get_global_id(0), one = ones[g];
    __auto_type copy = ones[g];
    const __auto_type vector = (float2)(1, 2) * (float)one;
    __auto_type *pointer = ones + g;
    copy += 1;
    CHECK(copy == 2 && *pointer == 1 && vector.y == 2 && sizeof vector == 8);
    CHECK(LARGER(LARGER(g, 5u), 0.5f) == max(g, 5u) && sizeof LARGER(one, 1L) == 8);
    for (__auto_type i = g; i < g + 1; i++) CHECK(twice(i) == g + g);

    enum Small small = (enum Small)(NEXT + 100 * one);
    CHECK(small == 45 && sizeof(struct Tagged) == 2 && sizeof LOW == 1 && sizeof(Wide) == 8);
    CHECK(FAR >> 40 == 1 && (Wide)BELOW < 0);

    CHECK(sizeof braced == 4 && braced.entry[one].a == 3 && braced.entry[one].b == 0);
    CHECK(elided.entry[g & 1].b == 6 + 2 * (g & 1) && elided.entry[1].a == 7);
    CHECK(designated.entry[2 * one].b == 9 && designated.entry[one].a == 0 && designated.count == 3);
    CHECK(text.letters[2 * one] == 'c' && text.letters[3 * one] == 0);

    uint kept = g, tied;
    __asm__ __volatile__("" : "+r"(kept) : : "memory");
    __asm__("" : "=r"(tied) : "0"(kept + 1), "r"(copy++));
    __asm__("# only a comment\n\t");
    CHECK(kept == g && tied == g + 1 && copy == 3);
    if (sizeof(int) == 2) lane();

    CHECK((__UINT16_TYPE__)-one == __UINT16_MAX__ && (__INT8_TYPE__)(255 * one) == -1);
    CHECK(__SIZE_MAX__ + one == 0 && __FLT_MAX__ == FLT_MAX && as_long(__DBL_DENORM_MIN__) == 1);
}
