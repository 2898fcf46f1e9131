// RUN: global=8 local=8
// FINDS: assertion: an assertion fails
// What an annotation reads is no access.
kernel void k(global int *out) {
    int i = get_global_id(0);
    out[i] = i;
    __assert(out[0] == 0);
#ifdef FAULT
    __assert(out[i] < 7);  // HERE
#else
    __assert(out[i] < 8);
#endif
}
