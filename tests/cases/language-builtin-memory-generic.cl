/*!
[config]
name: language-builtin-memory-generic
clc_version_min: 12
kernel_name: k
build_options: -cl-std=CL3.0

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

// `to_local` makes every generic pointer carry a tag.
bool shift(int *p, uint count) {
    int *moved = __builtin_memmove(p + 1, p, count * sizeof *p);
    __builtin_memset(p, 0xff, sizeof *p);
    bool overflows = __builtin_add_overflow(p[1], 10L, moved);
    return !overflows && to_local(moved) != 0;
}

kernel void k(global int *failed, global uint *ones) {
    local int rows[8][4];
    int g = get_global_id(0), own[4] = {g, 2, 3, 4};
    local int *row = rows[get_local_id(0)];
    __builtin_mempcpy((int *)row, own, sizeof own);
    CHECK(shift(row, 2 * ones[g]) && !shift(own, 3));
    CHECK(row[0] == -1 && row[1] == g + 10 && row[2] == 2 && row[3] == 4 && own[3] == 3);
    CHECK(__builtin_memcmp((int *)row, own, 12) == 0 && __builtin_memchr(own + 2, 3, 8) == own + 3);
    __builtin_bzero(row, 8);
    __builtin_bcopy(row + 1, own, 8);
    CHECK(own[0] == 0 && own[1] == 2);
}
