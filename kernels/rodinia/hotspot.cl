// Chip temperature: several time steps on a tile in local memory, whose valid part shrinks by one
// cell a step.
#define BLOCK 16
#define IN_RANGE(x, low, high) ((x) >= (low) && (x) <= (high))

__kernel void hotspot(int steps, __global float *power, __global float *source,
                      __global float *target, int cols, int rows, float capacitance, float rx,
                      float ry, float rz, float dt)
{
    __local float temp[BLOCK][BLOCK];
    __local float heat[BLOCK][BLOCK];
    __local float next[BLOCK][BLOCK];
    float ambient = 80.0f;

    int tx = get_local_id(0);
    int ty = get_local_id(1);
    int inner = BLOCK - 2 * steps;
    int left = inner * get_group_id(0) - steps;
    int top = inner * get_group_id(1) - steps;
    int x = left + tx;
    int y = top + ty;
    int index = cols * y + x;

    if (IN_RANGE(y, 0, rows - 1) && IN_RANGE(x, 0, cols - 1)) {
        temp[ty][tx] = source[index];
        heat[ty][tx] = power[index];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    int x_min = left < 0 ? -left : 0;
    int x_max = left + BLOCK > cols ? cols - 1 - left : BLOCK - 1;
    int y_min = top < 0 ? -top : 0;
    int y_max = top + BLOCK > rows ? rows - 1 - top : BLOCK - 1;
    int north = ty - 1 < y_min ? y_min : ty - 1;
    int south = ty + 1 > y_max ? y_max : ty + 1;
    int west = tx - 1 < x_min ? x_min : tx - 1;
    int east = tx + 1 > x_max ? x_max : tx + 1;

    bool computed;
    for (int i = 0; i < steps; i++) {
        computed = false;
        if (IN_RANGE(tx, i + 1, BLOCK - i - 2) && IN_RANGE(ty, i + 1, BLOCK - i - 2)
            && IN_RANGE(tx, x_min, x_max) && IN_RANGE(ty, y_min, y_max)) {
            computed = true;
            next[ty][tx] = temp[ty][tx] + dt / capacitance * (heat[ty][tx]
                + (temp[south][tx] + temp[north][tx] - 2.0f * temp[ty][tx]) / ry
                + (temp[ty][east] + temp[ty][west] - 2.0f * temp[ty][tx]) / rx
                + (ambient - temp[ty][tx]) / rz);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i == steps - 1)
            break;
        if (computed)
            temp[ty][tx] = next[ty][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (computed)
        target[index] = next[ty][tx];
}
