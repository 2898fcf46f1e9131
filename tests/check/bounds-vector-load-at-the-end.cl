// RUN: global=4 local=4 in=[12]
// FINDS: out-of-bounds: read of global 'in[12]'
kernel void k(global float *out, global const float *in) {
    int i = get_global_id(0);
#ifdef FAULT
    out[i] = vload4(0, in + 3 * i).x;  // HERE
#else
    out[i] = vload3(i, in).x;
#endif
}
