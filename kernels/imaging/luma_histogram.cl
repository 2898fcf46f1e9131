// A histogram of brightness: atomics in local memory, then one global atomic for each bin.
#define BINS 256

__kernel void luma_histogram(__global const uchar4 *pixels, int count, __global uint *histogram)
{
    __local uint bins[BINS];
    int lid = get_local_id(0);

    for (int i = lid; i < BINS; i += get_local_size(0))
        bins[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int i = get_global_id(0); i < count; i += get_global_size(0)) {
        uchar4 p = pixels[i];
        atomic_inc(&bins[(77 * p.x + 150 * p.y + 29 * p.z) >> 8]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int i = lid; i < BINS; i += get_local_size(0))
        atomic_add(&histogram[i], bins[i]);
}
