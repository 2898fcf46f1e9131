// RUN: global=8 local=8 in=index
// FINDS: barrier-divergence: only a part
void sync(void) {
    barrier(CLK_LOCAL_MEM_FENCE);  // HERE
}
kernel void k(global const int *in) {
#ifdef FAULT
    if (in[get_local_id(0)] > 2) sync();
#else
    if (in[0] > 2) sync();
#endif
    else sync();
}
