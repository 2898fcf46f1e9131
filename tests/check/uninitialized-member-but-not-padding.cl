// RUN: global=4 local=4
// FINDS: uninitialized: from private 'entry'
typedef struct { char tag; int value; float3 position; } Entry;
kernel void k(global Entry *out) {
    Entry entry;  // HERE
    entry.tag = 1;
#ifndef FAULT
    entry.value = 2;
#endif
    entry.position = 3.0f;
    out[get_global_id(0)] = entry;  // HERE
}
