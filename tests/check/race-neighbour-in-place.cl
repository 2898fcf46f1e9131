// RUN: global=16 local=16
// FINDS: data-race: read-write race on global 'a[1]'
kernel void k(global int *a, global int *b) {
    int i = get_global_id(0);
    int next = a[i + 1];  // HERE
#ifdef FAULT
    a[i] = next;  // HERE
#else
    b[i] = next;
#endif
}
