// RUN: global=1 local=1
// FINDS: read-only: write of read-only constant 'in[0]'
kernel void k(global int *out, constant int *in) {
#ifdef FAULT
    *(global int *)(ulong)in = 1;  // HERE
#else
    *(global int *)(ulong)out = 1;
#endif
}
