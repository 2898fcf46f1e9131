// OPTIONS: -cl-std=CL3.0
// RUN: global=8 local=4
// FINDS: data-race: race on global 'total'
global int total;
kernel void k(global int *out) {
#ifdef FAULT
    total += 1;  // HERE
#else
    atomic_add(&total, 1);
#endif
}
