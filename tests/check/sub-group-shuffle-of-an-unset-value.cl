// RUN: global=16 local=16
// FINDS: uninitialized: 'x'
kernel void k(global int *a) {
    int x;  // HERE
    if (get_sub_group_local_id() == 2) x = a[0];
#ifdef FAULT
    int from = 3;
#else
    int from = 2;
#endif
    a[1 + get_global_id(0)] = sub_group_broadcast(x, from);  // HERE
}
