// RUN: global=16 local=8
// FINDS: data-race: write-write race on global 'found[0]'
kernel void k(global int *found) {
#ifdef FAULT
    found[0] = 1 + (get_global_id(0) == 11);  // HERE
#else
    found[0] = 1;
#endif
}
