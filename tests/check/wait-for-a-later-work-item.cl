// RUN: global=4 local=2 flags=0
// FINDS: endless-wait: a loop never ends
kernel void k(global int *flags, global int *tries) {
    int i = get_global_id(0), count = 0;
#ifdef FAULT
    int other = i + 1;
#else
    int other = i - 1;
#endif
    if (i == 1) while (!atomic_or(flags + other, 0)) count++;  // HERE
    atomic_inc(flags + i);
    // This one changes no variable, and still makes progress.
    while (atomic_inc(flags + 8 + i) < 20000) {}
    tries[i] = count;
}
