// OPTIONS: -cl-std=CL3.0
// RUN: global=10x5 local=4x4
// FINDS: data-race: write-write race on global 'out[
kernel void k(global int *out) {
    local int tile[16];
    tile[get_local_linear_id()] = get_global_linear_id();
    barrier(CLK_LOCAL_MEM_FENCE);
#ifdef FAULT
    out[get_global_linear_id() % 49] = tile[0];  // HERE
#else
    out[get_global_linear_id()] = tile[0];
#endif
}
