// RUN: global=8 local=8
// FINDS: barrier-divergence: in different iterations
kernel void k(global int *out) {
    int l = get_local_id(0);
#ifdef FAULT
    int rows = l ? 1 : 4, columns = l ? 4 : 1;
#else
    int rows = 2, columns = 2 + l;
#endif
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < columns; x++) {
            if (x < 4 / rows) barrier(CLK_LOCAL_MEM_FENCE);  // HERE
            out[l]++;
        }
}
