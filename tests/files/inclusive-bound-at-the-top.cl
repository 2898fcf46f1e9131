// RUN: global=16 local=16 starts=4294967292,4294967291,7 limit=9
// With a bound at the top the test never fails, and only the `break` ends the loop.
kernel void walk(global int *out, global const uint *starts, int limit) {
    uint x = starts[get_global_id(0)];
    int trips = 0;
    for (uint i = x; i <= x + 3; i++) {
        if (trips == limit) break;
        out[16 * trips++ + get_global_id(0)] = i;
    }
}
