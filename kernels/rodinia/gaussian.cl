// Gaussian elimination, one pivot a launch. Dimension 0 runs down the rows.
__kernel void multipliers(__global float *m, __global float *a, const int size, const int t)
{
    int id = get_global_id(0);
    if (id < size - 1 - t)
        *(m + size * (id + t + 1) + t) = *(a + size * (id + t + 1) + t) / *(a + size * t + t);
}

__kernel void eliminate(__global float *m, __global float *a, __global float *b, const int size,
                        const int t)
{
    int x = get_global_id(0);
    int y = get_global_id(1);
    if (x < size - 1 - t && y < size - t) {
        a[size * (x + 1 + t) + (y + t)] -= m[size * (x + 1 + t) + t] * a[size * t + (y + t)];
        if (y == 0)
            b[x + 1 + t] -= m[size * (x + 1 + t) + (y + t)] * b[t];
    }
}
