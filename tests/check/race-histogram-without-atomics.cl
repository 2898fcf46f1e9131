// RUN: global=64 local=16 in=0..8
// FINDS: data-race: race on global 'bins[
kernel void k(global int *bins, global const int *in) {
    int bin = in[get_global_id(0)];
#ifdef FAULT
    bins[bin]++;  // HERE
#else
    atomic_inc(&bins[bin]);
#endif
}
