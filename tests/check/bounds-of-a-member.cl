// RUN: global=4 local=4
// FINDS: out-of-bounds: index 2 lies outside an array of 2 within global 'records'
struct record { int pair[2]; int count; int more[1]; };
kernel void k(global int *out, global struct record *records) {
    int i = get_local_id(0);
#ifdef FAULT
    out[i] = records->pair[i];  // HERE
#else
    out[i] = records->pair[i % 2] + records->more[i];
#endif
}
