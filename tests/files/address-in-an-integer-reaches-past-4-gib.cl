// MEMORY: far host uchar[4600000000] 65536+256 292552704+256 4587520000+256
// RUN: global=64x1 table=[1]&far address=&far row=1
// RUN: global=64x1 table=[1]&far address=&far row=70000
// Row 70,000 lies at byte 4,587,520,000, or at 292,552,704 if the subscript is cut to 32 bits.
void mark(global uchar *p, uint row, int column) {
    p[(size_t)(row + (uint)get_global_id(1)) * 65536 + get_global_id(0) + column] = 7;
}

kernel void far(global const ulong *table, ulong address, uint row) {
    mark((global uchar *)table[0], row, 0);
    mark((global uchar *)address, row, 64);
    union { ulong bits[2]; global uchar *pointers[2]; } both;
    both.bits[0] = both.bits[1] = table[0];
    mark(both.pointers[get_global_id(0) & 1], row, 128);
}
