/*!
[config]
name: printf-vectors-under-mask
clc_version_min: 12
kernel_name: k

[test]
name: global 16, local 16, n 3
dimensions: 1
global_size: 16 0 0
local_size: 16 0 0
arg_in: 0 buffer int[16] repeat -1
arg_in: 1 buffer int[16] 3 21 7 7 21 4 0 10 11 3 10 7 18 20 13 21
arg_in: 2 int 3
arg_out: 0 buffer int[16] -1 -1 -1 0 -1 -1 -1 -1 -1 -1 -1 -1 0 -1 -1 -1
!*/

// Two work-items print wide and three-component vectors.
// PRINTS: lane 3 3,4,5 1,2,3,4,5,6,7,3 1.5,3.0,4.5 ok
// PRINTS: lane 12 12,13,14 1,2,3,4,5,6,7,12 6.0,12.0,18.0 ok
kernel void k(global int *out, global const int *in, int n) {
    int g = get_global_id(0);
    if (g % 9 == n)
        out[g] = printf("lane %d %v3ld %v8hhu %.1v3hlf %s\n", g, (long3)(0, 1, 2) + g,
                        (uchar8)(1, 2, 3, 4, 5, 6, 7, g), (float3)(0.5f, 1.0f, 1.5f) * g, "ok");
}
