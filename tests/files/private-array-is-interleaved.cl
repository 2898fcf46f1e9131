// RUN: global=64 local=16 n=40
// RUN: global=39 local=13 n=7
// CHECK: store i32x8
// CHECK-NOT: gather
// CHECK-NOT: scatter
kernel void reverse(global int *out, global const int *in, global const int *n) {
    int i = get_global_id(0), kept[40], sum = 0;
    for (int j = 0; j < *n; j++) kept[j] = in[j * 64 + i];
    for (int j = *n - 1; j >= 0; j--) sum = sum * 3 + kept[j];
    out[i] = sum;
}
