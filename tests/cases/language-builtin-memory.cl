/*!
[config]
name: language-builtin-memory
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

typedef struct { char tag; float value; } Padded;
typedef struct { ushort low, high; } Halves;
constant char letters[] = "abcdefghijklmnopqrstuvwxyz{";

kernel void k(global int *failed, global uint *ones) {
    local char rows[8][32];
    uint g = get_global_id(0), one = ones[g], bits;
    float f = 1.5f * one;
    __builtin_memcpy(&bits, &f, sizeof bits);
    CHECK(bits == 0x3fc00000 && __builtin_bit_cast(uint, f) == bits);
    Halves halves = __builtin_bit_cast(Halves, f);
    CHECK(halves.high == 0x3fc0 && __builtin_bit_cast(uint, (Halves){g, 1}) == g + 65536);
    Padded first, second;
    first.tag = 'x', first.value = f;
    __builtin_memcpy_inline(&second, &first, sizeof first);
    CHECK(second.tag == 'x' && second.value == 1.5f);

    // Each work-item has a size of its own, from 0 up.
    local char *row = rows[get_local_id(0)];
    char own[32];
    __builtin_memset(row, '.' + 256, 32 * one);
    __builtin_memcpy(row + 1, letters, g);
    __builtin_memcpy(own, row, sizeof own);
    CHECK(own[0] == '.' && own[g] == (g ? 'a' + g - 1 : '.') && own[g + 1] == '.');
    CHECK(__builtin_memcmp(own + 1, letters, g) == 0 && __builtin_memcmp(row + 1, letters, g + 1) < 0);
    __builtin_memcpy(&bits, letters + g, 4);
    CHECK(bits == 0x64636261 + g * 0x01010101);
    __builtin_memcpy(own + g, &bits, 4);
    CHECK(own[g] == 'a' + g && own[g + 3] == 'd' + g && own[g + 4] == '.');

    // Ranges that overlap, in either direction.
    __builtin_memcpy(row, letters, sizeof letters);
    __builtin_memmove(row + 2, row, g);
    CHECK(__builtin_memcmp(row + 2, letters, g) == 0 && row[g + 2] == letters[g + 2]);
    int numbers[100];
    for (int i = 0; i < 100; i++) numbers[i] = i;
    __builtin_memmove(numbers, numbers + 1, g * sizeof(int));
    CHECK(numbers[0] == (g > 0) && numbers[g / 2] == g / 2 + (g > 0) && numbers[g] == g);
    __builtin_memmove(numbers + 31, numbers + 30, 68 * sizeof(int));
    __builtin_memmove(numbers + 26, numbers + 25, 3 * sizeof(int));
    CHECK(numbers[98] == 97 && numbers[99] == 99 && numbers[32] == 31 && numbers[28] == 27);
    __builtin_memset(numbers, 0x80 + g, sizeof numbers);
    __builtin_memset(numbers, 0, 6);
    CHECK(numbers[99] == 0x80808080 + g * 0x01010101 && numbers[1] == (numbers[99] & 0xffff0000));
    __builtin_memset(&f, 0, sizeof f);
    CHECK(f == 0 && __builtin_memcmp(numbers + 2, letters, one) > 0);

    _Static_assert(__builtin_strlen("four") == 4, "");
    CHECK(__builtin_strlen(letters + g) == 27 - g && __builtin_strcmp(letters + g, "b") * (g - 1.0f) >= 0);
    CHECK(__builtin_strncmp(letters, "abd", 1 + one) == 0 && __builtin_strcmp(letters + 24 + one, "z{") == 0);

    CHECK(__builtin_addressof(own[1]) == own + 1);
    CHECK(__builtin_object_size(ones, 0) == ULONG_MAX && __builtin_object_size(ones, 2) == 0);
    __builtin_nontemporal_store(g + 5, ones + g);
    __builtin_memcpy(&bits, ones + g, 4);
    CHECK(bits == g + 5 && __builtin_nontemporal_load(ones + g) == g + 5);
    __builtin_memmove(ones + g, &one, 4 * one);
    CHECK(ones[g] == 1);
}
