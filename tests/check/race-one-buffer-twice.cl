// RUN: global=8 local=8 b=@a
// FINDS: data-race: read-write race on global 'a[1]'
kernel void k(global int *a, global const int *b) {
    int i = get_global_id(0);
#ifdef FAULT
    a[i] = b[i + 1];  // HERE
#else
    a[i] = b[i + 8];
#endif
}
