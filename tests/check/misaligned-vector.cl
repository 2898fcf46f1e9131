// RUN: global=1 local=1
// FINDS: misaligned: (byte 4 is no multiple of 16)
kernel void k(global float *out) {
#ifdef FAULT
    *(global float4 *)(out + 1) = 1.0f;  // HERE
#else
    vstore4((float4)1.0f, 0, out + 1);
#endif
}
