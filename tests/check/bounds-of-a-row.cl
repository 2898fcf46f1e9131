// RUN: global=8 local=8
// FINDS: out-of-bounds: index 4 lies outside an array of 4 within private 'grid'
kernel void k(global int *out) {
    int grid[4][4] = {{0}}, i = get_local_id(0);
    int *flat = &grid[0][0], *end = &grid[0][i];
    flat[i] = end - flat;
#ifdef FAULT
    grid[0][i] = 1;  // HERE
#else
    grid[i / 4][i % 4] = 1;
#endif
    out[i] = grid[1][0];
}
