// RUN: global=200 local=1 flags=0
// OPTIONS: -cl-std=CL3.0
// FINDS: data-race: write-read race on global 'data[0]'
// Each group knows of the first through all those between.
kernel void k(global int *data, global atomic_int *flags, global int *out) {
    int g = get_group_id(0);
    if (g == 0) data[0] = 7;  // HERE
#ifdef FAULT
    if (g > 1)
#else
    if (g > 0)
#endif
        while (!atomic_load(flags + g - 1)) {}
    if (g == 50) *out = data[0];  // HERE
    if (g == 199) out[1] = data[0];
    atomic_store(flags + g, 1);
}
