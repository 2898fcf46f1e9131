// RUN: global=16 local=8 a=index
// FINDS: data-race: write-write race on global 'a[0]'
kernel void k(global uchar *a) {
    int i = get_global_id(0);
#ifdef FAULT
    a[i / 2] = i + 100;  // HERE
#else
    a[i] = i + 100;
#endif
}
