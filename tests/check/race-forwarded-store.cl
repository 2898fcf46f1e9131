// RUN: global=8 local=8
// FINDS: data-race: write-read race on global 'a[0]'
// An optimizer would use the stored value in place of the read.
kernel void k(global int *a, global int *out) {
    int i = get_global_id(0);
#ifdef FAULT
    int cell = 0;
#else
    int cell = i;
#endif
    a[cell] = 5;  // HERE
    out[i] = a[cell] * 0;  // HERE
}
