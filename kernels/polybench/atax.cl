// y = transpose(A) * (A * x): one pass along the rows, one down the columns.
typedef float DATA_TYPE;

__kernel void atax_rows(__global DATA_TYPE *a, __global DATA_TYPE *x, __global DATA_TYPE *tmp,
                        int nx, int ny)
{
    int i = get_global_id(0);
    if (i < nx) {
        for (int j = 0; j < ny; j++)
            tmp[i] += a[i * ny + j] * x[j];
    }
}

__kernel void atax_columns(__global DATA_TYPE *a, __global DATA_TYPE *y, __global DATA_TYPE *tmp,
                           int nx, int ny)
{
    int j = get_global_id(0);
    if (j < ny) {
        for (int i = 0; i < nx; i++)
            y[j] += a[i * ny + j] * tmp[i];
    }
}
