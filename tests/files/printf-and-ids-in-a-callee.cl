// RUN: global=3 local=3 offset=5
// CHECK: func @report
// PRINTS: 5 of 3 has 10
// PRINTS: 7 of 3 has 30
constant int table[] = {10, 20, 30};

__attribute__((noinline)) void report(void) {
    printf("%d of %d has %d\n", (int)get_global_id(0), (int)get_local_size(0), table[get_local_id(0)]);
}

kernel void some_report(global int *out) {
    out[get_local_id(0)] = 1;
    if (get_local_id(0) != 1) report();
}
