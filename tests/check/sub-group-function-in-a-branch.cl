// RUN: global=26 local=13
// FINDS: barrier-divergence: only a part of the sub-group
kernel void k(global int *a) {
    int x = a[get_global_id(0)];
#ifdef FAULT
    if (get_local_id(0) < 10)
#else
    if (get_local_id(0) < 8)
#endif
        x = sub_group_reduce_add(x);  // HERE
    a[get_global_id(0)] = x;
}
