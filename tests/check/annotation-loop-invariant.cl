// RUN: global=8 local=8
// FINDS: invariant: a loop invariant fails
kernel void k(global int *out) {
    int l = get_local_id(0);
    for (int i = l;
         __invariant(__implies(__write(out), __write_offset_bytes(out) / 4 % 8 == l)),
#ifdef FAULT
         __invariant(i < 32),  // HERE
#else
         __invariant(i % 8 == l),
#endif
         i < 32; i += 8)
        out[i] = i;
}
