// RUN: global=8 local=8
// FINDS: data-race: read-write race on global 'a[1]'
// An optimizer would drop the read.
kernel void k(global int *a) {
    int i = get_global_id(0);
#ifdef FAULT
    int unused = a[i + 1];  // HERE
#else
    int unused = a[i];
#endif
    a[i] = -1;  // HERE
}
