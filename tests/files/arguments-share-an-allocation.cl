// MEMORY: heap svm int[256]index
// MEMORY: plain host int[256]
// MEMORY: pool buffer int[256]
// RUN: global=32 a=@heap+128 b=@heap+256 c=@heap+128:256
// RUN: global=32 a=@plain+0:256 b=@plain+128:256 c=@plain+128
// RUN: global=32 a=@pool+0:256 b=@pool+128:256 c=@pool
// RUN: global=32 a=@pool+0:256 b=@pool+256:256 c=[64] repeat=4
// ROUNDS: 4
// ALSO-ON: default+hot
// The arguments overlap by whole rows of 32, so each work-item keeps to its own column.
kernel void k(global int *a, global int *b, global int *c) {
    int i = get_global_id(0);
    a[32 + i] = 1;
    b[i] += 2;
    c[32 + i] *= 3;
    a[i] = a[32 + i] + b[i];
}
