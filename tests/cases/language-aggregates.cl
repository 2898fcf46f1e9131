/*!
[config]
name: language-aggregates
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

typedef struct { char tag; float3 at; short rest[3]; } Item;
typedef struct __attribute__((packed)) { char c; int i; long l; } Packed;
typedef struct { int words[100]; char last; } Large;
typedef union { uint all; struct { ushort low, high; }; uchar bytes[4]; } Word;
struct Open { int count; float items[]; };
#pragma pack(push, 2)
struct Tight { char c; int i; };
#pragma pack(pop)
struct Aligned { char c; int i __attribute__((aligned(32))); };
enum Small { FIRST, FIFTH = 4, SIXTH, NEGATIVE = -1 };
enum Wide { HUGE_ONE = 1ul << 40 };
_Static_assert(sizeof(Item) == 48 && sizeof(Packed) == 13 && sizeof(struct Open) == 4, "sizes");
_Static_assert(sizeof(struct Tight) == 6 && sizeof(struct Aligned) == 64, "alignments");
_Static_assert(sizeof(enum Wide) == 8 && SIXTH == 5 && __builtin_offsetof(Item, rest[1]) == 34, "");

constant int grid[][3] = {1, 2, 3, {4}, [3] = {[1] = 8, 9}};
constant int *constant middle = &grid[3][1];
constant char *constant words[] = {"zero", "o" "ne"};
constant char text[] = "a\0b";
constant Item items[2] = {{1, (float3)(2), {3}}, [1].rest[2] = 6};
constant int count = sizeof(grid) / sizeof(grid[0]);
constant int ranged[6] = {[1 ... 3] = 7, 8};;

Item changed(Item item) { item.rest[1] = 5; return item; }
Large filled(int value) { Large large = {{[99] = value}, 3}; return large; }
int consume(Large large) { return large.words[99]++ + large.words[50]; }
int total(const int row[], int length) { return length ? row[0] + row[length - 1] : 0; }

kernel void k(global int *failed, int one) {
    CHECK(count == 4 && grid[one][0] == 4 && grid[one][1] == 0 && grid[2 * one][2] == 0);
    CHECK(middle[one] == 9 && words[one][2] == 'e' && sizeof(text) == 4 && text[2 * one] == 'b');
    CHECK(items[one - 1].at.z == 2 && items[one].rest[2] == 6 && items[one].tag == 0);
    CHECK(ranged[one - 1] == 0 && ranged[3 * one] == 7 && ranged[4 * one] == 8 && "xy"[one] == 'y');

    Item a = {.rest = {one, 2}, .tag = 7}, b = changed(a);
    CHECK(a.rest[1] == 2 && b.rest[1] == 5 && b.tag == 7 && b.at.y == 0 && changed(a).rest[one] == 5);
    CHECK((one ? a : b).rest[1] == 2 && (a = b).rest[1] == 5 && a.rest[1] == 5);
    a = (Item){a.rest[0], (float3)(a.tag), {a.tag}};
    CHECK(a.tag == 1 && a.at.x == 7 && a.rest[0] == 7 && a.rest[1] == 0);

    Large large = filled(one), copy = large;
    CHECK(consume(large) == 1 && large.words[99] == 1 && copy.words[99 * one] == 1 && copy.last == 3);
    Packed packed[2] = {{1, 2, 3}, {4, 5, 6}};
    packed[0] = packed[one];
    CHECK(packed[0].i == 5 && packed[0].l == 6 && ((char *)packed)[14] == 5);
    Word word = {0x01020304 * one}, other = {.high = 9}, same = word;
    CHECK(word.high == 0x0102 && same.bytes[one] == 3 && other.all == 9 << 16);

    const int length = 3;
    int sized[length + 1] = {one}, lookup[] = {5, 6, 7};
    CHECK(sizeof(sized) == 16 && sized[3] == 0 && lookup[one] == 6 && total((int[]){1, 2, one}, 3) == 2);
    int again[2][2] = {[0] = {1, 2}, [0] = {3}, [1][1] = one};
    CHECK(again[0][0] == 3 && again[0][1] == 0 && again[1][1] == 1);
    for (int round = 0; round < 2; round++) {
        int fresh[80] = {[0 ... 69] = 4};
        char name[6] = "ab";
        CHECK(fresh[69 * one]++ == 4 && fresh[70 * one]++ == 0 && name[5 * one]++ == 0);
    }
    int (*rows)[2] = again;
    CHECK(rows[one][1] == 1 && sizeof(*rows) == 8 && HUGE_ONE >> 40 == 1 && (enum Small)-one < 0);
}
