// RUN: global=32 local=16
// OPTIONS: -cl-std=CL3.0
// FINDS: data-race: 'sums[0]'
#ifdef FAULT
#define CELL 0
#else
#define CELL 1
#endif
kernel void k(global float *sums, global float *out) {
    atomic_fetch_add((global atomic_float *)sums, 1.0f);  // HERE
    out[get_global_id(0)] = sums[CELL];  // HERE
}
