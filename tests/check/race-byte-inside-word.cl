// RUN: global=2 local=2
// FINDS: data-race: write-read race on global 'a[3]'
kernel void k(global int *a, global int *out) {
    if (get_global_id(0) == 0) a[0] = 7;  // HERE
#ifdef FAULT
    else out[0] = ((global char *)a)[3];  // HERE
#else
    else out[0] = ((global char *)a)[4];
#endif
}
