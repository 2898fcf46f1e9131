// A covariance matrix: each work-item of the last kernel does one row of a triangle.
typedef float DATA_TYPE;

__kernel void column_means(__global DATA_TYPE *mean, __global DATA_TYPE *data, int m, int n)
{
    int j = get_global_id(0);
    if (j < m) {
        mean[j] = 0.0f;
        for (int i = 0; i < n; i++)
            mean[j] += data[i * m + j];
        mean[j] /= (DATA_TYPE)n;
    }
}

__kernel void centre(__global DATA_TYPE *mean, __global DATA_TYPE *data, int m, int n)
{
    int j = get_global_id(0);
    int i = get_global_id(1);
    if ((i < n) && (j < m))
        data[i * m + j] -= mean[j];
}

__kernel void covariance(__global DATA_TYPE *symmat, __global DATA_TYPE *data, int m, int n)
{
    int j1 = get_global_id(0);
    if (j1 < m) {
        for (int j2 = j1; j2 < m; j2++) {
            symmat[j1 * m + j2] = 0.0f;
            for (int i = 0; i < n; i++)
                symmat[j1 * m + j2] += data[i * m + j1] * data[i * m + j2];
            symmat[j2 * m + j1] = symmat[j1 * m + j2];
        }
    }
}
