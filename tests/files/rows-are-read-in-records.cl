// RUN: global=32 local=16 n=123
// RUN: global=39 local=13 n=8
// RUN: global=39 local=13 n=7
// CHECK: loops unrolled
// CHECK: fields 8
kernel void rows(global int *out, global const int *in, int n) {
    int i = get_global_id(0), sum = 0;
    for (int j = 0; j < n; j++) sum += in[i * n + j] ^ j;
    out[i] = sum;
}
