// What extensions.spvasm computes, in the style of a SYCL compiler.
// RUN: global=64 local=32 n=bits flag=1
// RUN: global=96 local=48 n=-9..9 flag=0
// OPTIONS: -cl-std=CL3.0
__attribute__((intel_reqd_sub_group_size(16)))
kernel void extensions(global uint *out, global const uint *n, global float *sums, uchar flag) {
    size_t i = get_global_id(0);
    uint a = n[i], b = n[i + 100], own = get_sub_group_local_id();
    global uint *row = out + 12 * i;
    row[0] = flag ? a : b;
    row[1] = (ulong)a * (a - 1) >> 1;
    row[2] = sub_sat(a, b);
    row[3] = upsample(a, b) >> (b & 31);
    row[4] = dot_4x8packed_ss_int(a, b);
    size_t first = i - get_local_id(0);
    uint product = 1, three = 0;
    uchar sum = 0;
    for (size_t j = first; j < first + get_local_size(0); j++) {
        product *= j < i ? n[j] | 1 : 1;
        three |= n[j] == 3;
        sum += n[j];
    }
    row[5] = product + sum + (uchar)n[first + 5];
    row[6] = three ? a : b;
    row[7] = sub_group_non_uniform_scan_inclusive_xor(a);
    row[8] = sub_group_clustered_reduce_max((int)a, 4);
    row[9] = intel_sub_group_shuffle_down(a, b, 5);
    row[10] = n[own + 16];
    row[11] = n[i];
    atomic_fetch_add((global atomic_float *)sums, (float)(a & 3));
    atomic_fetch_max((global atomic_float *)sums + 1, (float)a);
}
