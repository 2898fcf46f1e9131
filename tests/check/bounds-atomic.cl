// RUN: global=8 local=8 bins=[7]
// FINDS: out-of-bounds: atomic of global 'bins[7]'
kernel void k(global int *bins) {
#ifdef FAULT
    atomic_inc(&bins[get_global_id(0)]);  // HERE
#else
    atomic_inc(&bins[get_global_id(0) % 7]);
#endif
}
