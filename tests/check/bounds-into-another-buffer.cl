// RUN: global=1 local=1
// FINDS: out-of-bounds: write of global 'a[
kernel void k(global int *a, global int *b) {
#ifdef FAULT
    a[b - a] = 1;  // HERE
#else
    a[b - b] = 1;
#endif
}
