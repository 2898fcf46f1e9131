// MEMORY: heap svm int[64]index
// MEMORY: sparse host int[1000000] 0+64 3000000+64
// RUN: global=16 address=&heap+64 view=5,0,&heap table=[2]&sparse,&sparse+3000000 out=[16]
typedef struct { int scale; ulong data; } View;
kernel void k(ulong address, View view, global const ulong *table, global int *out) {
    int i = get_global_id(0);
    ((global int *)address)[i] = view.scale * ((global int *)view.data)[i];
    ((global int *)table[i & 1])[i] += 7;
    out[i] = ((global int *)address)[i] + ((global int *)view.data)[16 + i];
}
