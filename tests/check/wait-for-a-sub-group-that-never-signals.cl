// RUN: global=16 local=16 flag=0
// FINDS: endless-wait: a loop never ends
kernel void k(global int *flag) {
    if (get_sub_group_id() == 0) while (!atomic_or(flag, 0)) {}  // HERE
#ifndef FAULT
    else atomic_inc(flag);
#endif
}
