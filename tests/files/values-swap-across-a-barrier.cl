// Each variable takes over the other's value, but both cross the barrier, so they share no array.
// RUN: global=48 local=48 n=3
// RUN: global=26 local=13 n=4
kernel void swap(global uint *out, global const uint *in, int n) {
    size_t i = get_global_id(0);
    uint a = in[i], b = in[i + 64];
    for (int j = 0; j < n; j++) {
        uint old = b;
        b = a ^ in[i + 128];
        a = old;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[i] = a * 64 + b;
}
