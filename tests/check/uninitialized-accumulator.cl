// RUN: global=8 local=8
// FINDS: uninitialized: from private 'sum' is stored in global 'out[0]'
kernel void k(global float *out, global const float *in) {
#ifdef FAULT
    float sum;  // HERE
#else
    float sum = 0;
#endif
    for (int j = 0; j < 4; j++) sum += in[j];
    out[get_global_id(0)] = exp(sum);  // HERE
}
