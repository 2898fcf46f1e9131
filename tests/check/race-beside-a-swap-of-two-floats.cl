// RUN: global=16 local=8 cell=0
// FINDS: data-race: race on global 'cell[0]'
// The guess is read in two halves.
kernel void k(volatile global float2 *cell, global float *out) {
    union { ulong bits; float2 value; } seen, expected, sum;
    seen.value = *cell;
    do {
        expected.value = seen.value;
        sum.value = expected.value + 1.0f;
        seen.bits = atom_cmpxchg((volatile global ulong *)cell, expected.bits, sum.bits);  // HERE
    } while (seen.bits != expected.bits);
#ifdef FAULT
    out[get_global_id(0)] = cell->x;  // HERE
#endif
}
