// RUN: global=2 local=2 cell=5
// FINDS: data-race: read-atomic race on global 'cell[0]'
kernel void k(global int *cell, global int *out) {
#ifdef FAULT
    int expected = 5;
#else
    int expected = 4;
#endif
    if (get_local_id(0) == 0) *out = *cell;  // HERE
    else atomic_cmpxchg(cell, expected, 6);  // HERE
}
