// RUN: global=8 local=8 n=12
// FINDS: precondition: a precondition fails
kernel void k(global int *out, int n) {
#ifdef FAULT
    __requires((n & (n - 1)) == 0);  // HERE
#else
    __requires(n % 4 == 0);
#endif
    out[get_global_id(0)] = n;
}
