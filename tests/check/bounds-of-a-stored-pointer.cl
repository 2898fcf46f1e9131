// RUN: global=8 local=8
// FINDS: out-of-bounds: write of global 'a[
kernel void k(global int *a, global int *b) {
    int i = get_global_id(0);
    global int *rows[2] = {a, b};
#ifdef FAULT
    rows[i % 2][i % 2 ? i : b - a + i] = i;  // HERE
#else
    rows[i % 2][i] = i;
#endif
}
