// RUN: global=16 local=8
// RUN: global=128 local=128
// FINDS: barrier-invariant: a barrier invariant fails
#define ME ((int)get_local_id(0))
#define YOU __other_int(ME)
kernel void k(local int *index) {
#ifdef FAULT
    index[ME] = ME - (ME == 5);
#else
    index[ME] = ME;
#endif
    __barrier_invariant_binary_1(__implies(ME < YOU, index[ME] < index[YOU]), ME, YOU);  // HERE
    barrier(CLK_LOCAL_MEM_FENCE);
}
