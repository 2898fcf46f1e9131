// RUN: global=64 n=64
// RUN: global=13 local=13 n=5
// These loops have no guard. In work-item 0 the counter starts at the top and wraps to zero.
kernel void window(global int *out, global const int *in, uint n) {
    uint x = get_global_id(0), i = x - 1;
    int sum = 0;
    do {
        if (i < n) sum += in[i];
    } while (++i <= x + 1);

    size_t wide = get_global_id(0), j = wide - 1;
    goto body;
    for (; j < wide + 2; j++) {
    body:
        if (j < n) sum = 3 * sum + in[j];
    }
    out[x] = sum;
}
