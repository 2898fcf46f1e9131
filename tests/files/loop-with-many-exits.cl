// Each exit has values of its own, and some leave or continue the loop around.
// RUN: global=96 local=32 in=0..200
#define EXIT(n, leave) { int own = y * n + in[n]; y += 3; if (own % 37 == n) { y = own + in[y & 63]; leave; } }
#define EXITS(n) EXIT(n, break) EXIT(n + 1, goto next) EXIT(n + 2, out[i] = -y; return) EXIT(n + 3, goto done)

kernel void search(global int *out, global const int *in) {
    int i = get_global_id(0), y = in[i];
    for (int round = 0; round < in[0] % 3 + 2; round++) {
        for (int t = 0; t < in[i + 1] % 4; t++) {
            EXITS(1) EXITS(5) EXITS(9) EXITS(13)
        }
        y = y % 1000 + round;
    next:
        y &= 1023;
    }
done:
    out[i] = y;
}
