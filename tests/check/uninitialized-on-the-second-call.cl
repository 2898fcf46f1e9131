// RUN: global=1 local=1
// FINDS: uninitialized: from private 'value'
int pick(int i) {
    int value;  // HERE
#ifdef FAULT
    if (i == 0) value = 1;
#else
    if (i <= 1) value = 1;
#endif
    return value;
}
kernel void k(global int *out) {
    for (int i = 0; i < 2; i++) out[i] = pick(i);  // HERE
}
