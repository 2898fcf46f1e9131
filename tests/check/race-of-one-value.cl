// RUN: global=16 local=8
// SAME-VALUE
// FINDS: same-value-race: same-value race on global 'found[0]'
kernel void k(global int *found) {
#ifdef FAULT
    found[0] = 1;  // HERE
#else
    atomic_xchg(found, 1);
#endif
}
