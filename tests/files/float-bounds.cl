// RUN: global=256 local=16 bits=bits
// RUN: global=8 local=8 bits=0,-1,1,255,256,-256,2147483647,-2147483648
// CHECK: store f32x8
// CHECK-NOT: call
// A sine of a bounded angle needs no path for large ones. The other results lie at the edges of
// what bounds can tell.
kernel void k(global float *sines, global int *edges, global const uint *bits) {
    #pragma OPENCL FP_CONTRACT OFF
    int i = get_global_id(0);
    uint u = bits[i];
    float unit = (u >> 8) * 0x1p-24f, whole = u * 0x1p-32f, byte = u & 255;
    sines[i] = sin(6.2831855f * unit) + cos(whole);
    edges[i] = (unit < 1) | (whole < 1) << 1 | (unit > 0) << 2 | (byte <= 255) << 3
        | (byte != 255) << 4 | signbit(fabs(-byte)) << 5 | signbit(fabs(byte * (unit - 1))) << 6
        | (sqrt(byte - 1) < 99) << 7 | (1 / (byte - 1) < 2) << 8 | (fabs(byte - 128) > 0) << 9
        | ((float)(int)u >= 0) << 10 | (whole * 0x1p127f * 2 - whole * 0x1p127f * 2 < 9) << 11;
}
