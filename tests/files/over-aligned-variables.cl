// RUN: global=32 local=16
kernel void offsets(global int *out) {
    local int shared[4] __attribute__((aligned(4096)));
    int own[4] __attribute__((aligned(1024)));
    out[get_global_id(0)] = (size_t)shared % 4096 + (size_t)own % 1024;
}
