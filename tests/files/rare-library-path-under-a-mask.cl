// RUN: global=128 local=64 in=1,2e9,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,-3e20
// RUN: global=75 local=25 in=1e30,1
// ALSO-ON: cranelift-64
// CHECK: call
kernel void wave(global float *out, global const float *in) {
    int i = get_global_id(0);
    if (i % 5) out[i] = sin(in[i]);
}
