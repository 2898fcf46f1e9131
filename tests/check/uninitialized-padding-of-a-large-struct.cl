// RUN: global=1 local=1
// FINDS: uninitialized: from local 'shared[
typedef struct { struct { char tag; int value; } entries[40]; } Table;
kernel void k(global Table *out, global int *count) {
    Table table;
    for (int i = 0; i < 40; i++) table.entries[i].tag = table.entries[i].value = i;
    local Table shared;
    shared = table;
    out[0] = shared;
#ifdef FAULT
    if (((local char *)&shared)[1]) count[0]++;  // HERE
#else
    if (shared.entries[1].tag) count[0]++;
#endif
}
