// The cheapest way down a grid: several rows of dynamic programming on overlapping strips.
#define IN_RANGE(x, low, high) ((x) >= (low) && (x) <= (high))
#define MIN(a, b) ((a) <= (b) ? (a) : (b))

__kernel void pathfinder(int steps, __global int *wall, __global int *source, __global int *target,
                         int cols, int first_row, __local int *previous, __local int *result)
{
    int size = get_local_size(0);
    int tx = get_local_id(0);
    int start = (size - 2 * steps) * get_group_id(0) - steps;
    int x = start + tx;

    int x_min = start < 0 ? -start : 0;
    int x_max = start + size > cols ? cols - 1 - start : size - 1;
    int west = tx - 1 < x_min ? x_min : tx - 1;
    int east = tx + 1 > x_max ? x_max : tx + 1;
    bool valid = IN_RANGE(tx, x_min, x_max);

    if (IN_RANGE(x, 0, cols - 1))
        previous[tx] = source[x];
    barrier(CLK_LOCAL_MEM_FENCE);

    bool computed;
    for (int i = 0; i < steps; i++) {
        computed = false;
        if (IN_RANGE(tx, i + 1, size - i - 2) && valid) {
            computed = true;
            int shortest = MIN(previous[west], previous[tx]);
            shortest = MIN(shortest, previous[east]);
            result[tx] = shortest + wall[cols * (first_row + i) + x];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i == steps - 1)
            break;
        if (computed)
            previous[tx] = result[tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (computed)
        target[x] = result[tx];
}
