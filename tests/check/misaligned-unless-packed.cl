// RUN: global=4 local=4
// FINDS: misaligned: write of global 'out[
typedef struct __attribute__((packed)) { char tag; int value; } Entry;
kernel void k(global char *out) {
    int i = get_global_id(0);
#ifdef FAULT
    *(global int *)(out + 5 * i + 1) = i;  // HERE
#else
    ((global Entry *)out)[i].value = i;
#endif
}
