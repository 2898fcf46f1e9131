/*!
[config]
name: atan-of-large-arguments
clc_version_min: 12
kernel_name: k

[test]
name: results that lie close to a float
dimensions: 1
global_size: 6 0 0
arg_in: 0 buffer float[6] repeat -1
arg_in: 1 buffer float[6] 2.5078125 2.6796875 2.83984375 3.09375 3.32421875 3.44140625
arg_out: 0 buffer float[6] 1.19136465 1.21362412 1.23222339 1.25816405 1.27858508 1.28800499
!*/

// OpenCL allows five units of error, but programs compare with the host's result to within one.
kernel void k(global float *out, global const float *in) {
    out[get_global_id(0)] = atan(in[get_global_id(0)]);
}
