// RUN: global=16 local=8
// FINDS: data-race: write-write race on global 'out[0]'
kernel void k(global int *out) {
    int i = get_global_id(0);
#ifdef FAULT
    out[0] = i;  // HERE
#else
    if (i == 0) out[0] = i;
#endif
}
