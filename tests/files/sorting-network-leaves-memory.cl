// RUN: global=64 local=16
// CHECK-COUNT: 1 store
kernel void median(global int *out, global const int *in) {
    int x = get_global_id(0), window[5];
    for (int i = 0; i < 5; i++) window[i] = in[x + i];
    for (int i = 0; i < 3; i++)
        for (int j = i + 1; j < 5; j++)
            if (window[j] < window[i]) {
                int smaller = window[j];
                window[j] = window[i];
                window[i] = smaller;
            }
    out[x] = window[2];
}
