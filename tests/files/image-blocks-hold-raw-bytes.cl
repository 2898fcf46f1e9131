// RUN: global=16 local=16 from=20x4:rgba:uchar to=20x4:rgba:uchar
// RUN: global=16 local=16 from=9x3:r:ushort to=9x3:r:ushort
kernel void k(read_only image2d_t from, write_only image2d_t to, global uint *out) {
    int2 at = (int2)(32 * get_sub_group_id() - 4, 2);
    uint4 rows = intel_sub_group_block_read4(from, at);
    vstore4(rows, get_global_id(0), out);
    intel_sub_group_block_write_uc2(to, at, convert_uchar2(rows.xy));
}
