// The branch depends on an atomic operation, but the loop ends by its counter and cannot wait.
// RUN: global=64 local=16 n=9 in=0..64 seen=0 firsts=0
// CHECK: i32x8
kernel void count_firsts(global const int *in, global int *seen, global int *firsts, int n) {
    for (int i = 0; i < n; i++) {
        int key = in[get_global_id(0)] * 3 ^ i;
        if (key % 5 == 0 && atomic_inc(&seen[key]) == 0) atomic_inc(firsts);
    }
}
