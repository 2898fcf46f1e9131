// RUN: global=16 local=8 cell=0
// FINDS: data-race: race on global 'cell[0]'
// The read that the swap expects is a guess. Any other is a race.
kernel void k(volatile global float *cell, global float *out) {
    union { uint bits; float value; } seen, sum;
    do {
        seen.value = *cell;
        sum.value = seen.value + 1.0f;
    } while (atomic_cmpxchg((volatile global uint *)cell, seen.bits, sum.bits) != seen.bits);  // HERE
#ifdef FAULT
    out[get_global_id(0)] = *cell;  // HERE
#endif
}
