// RUN: global=16 local=8 spare=0 n=0
// RUN: global=16 local=8 spare=32 n=8
kernel void k(global int *out, local int *spare, int n) {
    int own = get_local_id(0);
    if (own < n) spare[own] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = own < n ? spare[n - 1 - own] : -1;
}
