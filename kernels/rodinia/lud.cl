// Blocked LU decomposition in place: the diagonal block, its row and column, then the rest.
#define BLOCK 16

__kernel void lud_diagonal(__global float *m, __local float *block, int n, int offset)
{
    int tx = get_local_id(0);
    for (int i = 0; i < BLOCK; i++)
        block[i * BLOCK + tx] = m[(offset + i) * n + offset + tx];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int i = 0; i < BLOCK - 1; i++) {
        if (tx > i) {
            for (int j = 0; j < i; j++)
                block[tx * BLOCK + i] -= block[tx * BLOCK + j] * block[j * BLOCK + i];
            block[tx * BLOCK + i] /= block[i * BLOCK + i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (tx > i) {
            for (int j = 0; j < i + 1; j++)
                block[(i + 1) * BLOCK + tx] -= block[(i + 1) * BLOCK + j] * block[j * BLOCK + tx];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 1; i < BLOCK; i++)
        m[(offset + i) * n + offset + tx] = block[i * BLOCK + tx];
}

// Half of each group solves a block of the row, and half a block of the column.
__kernel void lud_perimeter(__global float *m, __local float *diagonal, __local float *row,
                            __local float *col, int n, int offset)
{
    int tx = get_local_id(0);
    int far = offset + (get_group_id(0) + 1) * BLOCK;
    int idx = tx < BLOCK ? tx : tx - BLOCK;

    if (tx < BLOCK) {
        for (int i = 0; i < BLOCK / 2; i++)
            diagonal[i * BLOCK + idx] = m[(offset + i) * n + offset + idx];
        for (int i = 0; i < BLOCK; i++)
            row[i * BLOCK + idx] = m[(offset + i) * n + far + idx];
    } else {
        for (int i = BLOCK / 2; i < BLOCK; i++)
            diagonal[i * BLOCK + idx] = m[(offset + i) * n + offset + idx];
        for (int i = 0; i < BLOCK; i++)
            col[i * BLOCK + idx] = m[(far + i) * n + offset + idx];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (tx < BLOCK) {
        for (int i = 1; i < BLOCK; i++) {
            for (int j = 0; j < i; j++)
                row[i * BLOCK + idx] -= diagonal[i * BLOCK + j] * row[j * BLOCK + idx];
        }
    } else {
        for (int i = 0; i < BLOCK; i++) {
            for (int j = 0; j < i; j++)
                col[idx * BLOCK + i] -= col[idx * BLOCK + j] * diagonal[j * BLOCK + i];
            col[idx * BLOCK + i] /= diagonal[i * BLOCK + i];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (tx < BLOCK) {
        for (int i = 1; i < BLOCK; i++)
            m[(offset + i) * n + far + idx] = row[i * BLOCK + idx];
    } else {
        for (int i = 0; i < BLOCK; i++)
            m[(far + i) * n + offset + idx] = col[i * BLOCK + idx];
    }
}

__kernel void lud_internal(__global float *m, __local float *row, __local float *col, int n,
                           int offset)
{
    int tx = get_local_id(0);
    int ty = get_local_id(1);
    int top = offset + (get_group_id(1) + 1) * BLOCK;
    int left = offset + (get_group_id(0) + 1) * BLOCK;

    row[ty * BLOCK + tx] = m[(offset + ty) * n + left + tx];
    col[ty * BLOCK + tx] = m[(top + ty) * n + offset + tx];
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum = 0;
    for (int i = 0; i < BLOCK; i++)
        sum += col[ty * BLOCK + i] * row[i * BLOCK + tx];
    m[(top + ty) * n + left + tx] -= sum;
}
