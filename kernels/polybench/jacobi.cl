// A 2D Jacobi sweep over the interior, and the copy back.
typedef float DATA_TYPE;

__kernel void jacobi_sweep(__global DATA_TYPE *a, __global DATA_TYPE *b, int n)
{
    int i = get_global_id(1);
    int j = get_global_id(0);
    if ((i >= 1) && (i < (n - 1)) && (j >= 1) && (j < (n - 1))) {
        b[i * n + j] = 0.2f * (a[i * n + j] + a[i * n + (j - 1)] + a[i * n + (1 + j)]
                               + a[(1 + i) * n + j] + a[(i - 1) * n + j]);
    }
}

__kernel void jacobi_copy(__global DATA_TYPE *a, __global DATA_TYPE *b, int n)
{
    int i = get_global_id(1);
    int j = get_global_id(0);
    if ((i >= 1) && (i < (n - 1)) && (j >= 1) && (j < (n - 1)))
        a[i * n + j] = b[i * n + j];
}
