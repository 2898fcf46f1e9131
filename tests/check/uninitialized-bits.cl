// RUN: global=4 local=4
// FINDS: uninitialized: from private 'flags'
kernel void k(global uint *out) {
    uint flags;  // HERE
    flags = flags & ~0xf0u | 0x50u;
#ifdef FAULT
    out[get_global_id(0)] = flags >> 4 & 31;  // HERE
#else
    out[get_global_id(0)] = flags >> 4 & 15;
#endif
}
