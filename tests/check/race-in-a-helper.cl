// RUN: global=8 local=8
// FINDS: data-race: write-write race on global 'out[0]'
void put(global int *to, int at, int value) {
    to[at] = value;  // HERE
}
kernel void k(global int *out) {
    int i = get_global_id(0);
#ifdef FAULT
    put(out, i / 2, i);
#else
    put(out, i, i);
#endif
}
