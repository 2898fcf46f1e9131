// RUN: global=1 local=1 a=[4]
// FINDS: out-of-bounds: write of global 'a[4]'
kernel void k(global int *a) {
#ifdef FAULT
    ulong address = (ulong)a + 16;
#else
    ulong address = (ulong)a + 12;
#endif
    *(global int *)address = 1;  // HERE
}
