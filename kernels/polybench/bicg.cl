// The two products of a BiCGStab step, in double: q = A * p and s = transpose(A) * r.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double DATA_TYPE;

__kernel void bicg_q(__global DATA_TYPE *a, __global DATA_TYPE *p, __global DATA_TYPE *q, int nx,
                     int ny)
{
    int i = get_global_id(0);
    if (i < nx) {
        q[i] = 0.0;
        for (int j = 0; j < ny; j++)
            q[i] += a[i * ny + j] * p[j];
    }
}

__kernel void bicg_s(__global DATA_TYPE *a, __global DATA_TYPE *r, __global DATA_TYPE *s, int nx,
                     int ny)
{
    int j = get_global_id(0);
    if (j < ny) {
        s[j] = 0.0;
        for (int i = 0; i < nx; i++)
            s[j] += a[i * ny + j] * r[i];
    }
}
