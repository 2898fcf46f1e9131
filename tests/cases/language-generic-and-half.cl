/*!
[config]
name: language-generic-and-half
clc_version_min: 12
kernel_name: k
build_options: -cl-std=CL3.0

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
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

int counter = 5;
global int *global alias = &counter;
atomic_int shared = ATOMIC_VAR_INIT(3);
typedef struct { int first, rest[2]; } Cell;

int next(void) { static global int calls; return ++calls; }
int space(int *p) { return to_global(p) ? 1 : to_local(p) ? 2 : to_private(p) ? 3 : 0; }
int add(int *p) { return *p += 2; }

kernel void k(global int *failed, int one) {
    local Cell near;
    Cell own = {1};
    near.first = 7;
    CHECK(space(failed) == 1 && space(&near.first) == 2 && space(&own.first) == 3 && space(NULL) == 0);
    Cell *cell = one ? (Cell *)&near : &own;
    CHECK(space(cell->rest + 1) == 2 && get_fence(cell) == CLK_LOCAL_MEM_FENCE && cell == &near);
    CHECK(add(&cell->first) == 9 && add(&own.first) == 3 && ((local Cell *)cell)->first == 9);
    CHECK(cell->rest - (int *)near.rest == 0 && !(int *)(local int *)(size_t)(one - 1));
#ifndef __SPIR__  // Clang subtracts the bits of the local pointer without converting it.
    CHECK(cell->rest - near.rest == 0);
#endif

    int before = counter;
    CHECK(add(alias) == before + 2 && counter == before + 2 && next() + 1 == next());
    before = atomic_fetch_add_explicit(&shared, 4, memory_order_relaxed, memory_scope_device);
    CHECK(before >= 3 && atomic_load(&shared) == before + 4);

    half h = 2048 * one;
    CHECK(h + 1.0h == 2048 && h + 1.0f == 2049 && sizeof(h * 2) == 2 && as_ushort(-h) == 0xe800);
    CHECK(as_ushort((half)(0x1.0020000001p0 * one)) == 0x3c01 && as_ushort((half)(0x1.002p0 * one)) == 0x3c00);
    half4 v = (half4)(1, 2, 3, 4) * (half)one;
    CHECK(all((v > 2) == (short4)(0, 0, -1, -1)) && (v / 2).z == 1.5h && (int)v.w == 4);
}
