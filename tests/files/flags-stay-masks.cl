// RUN: global=64 local=16
// CHECK-COUNT: 1 select
// An int that nested branches raise is kept as a mask, and nested choices become one.
kernel void k(global int *flags, global int *chosen, global const int *a, global const int *b) {
    int i = get_global_id(0), x = a[i], y = b[i], found = 0, last = x;
    if (x > 20) { if (y > 40) found = 1; }
    if (x & 1) { if (y & 2) found = 1; }
    if (x != 7) { if (y < 60) {} else found = 1; }
    flags[i] = found;
    chosen[i] = x > 9 ? last : (y > 30 ? last : y * 3);
}
