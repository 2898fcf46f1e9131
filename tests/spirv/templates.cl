// RUN: global=40 bias=5
kernel void templates(global float *x, global int *n, int bias) {
    size_t i = get_global_id(0);
    x[i] = (0.5f * x[i] - 2) * x[i] + 3;
    n[i] = 7 * n[i] + 2 * bias;
}
