// What rare.spvasm computes with instructions that Clang does not make.
// RUN: global=64 n=-9..9 x=-8..8
// RUN: global=64 n=bits x=-2..2
kernel void rare(global int *out, global const int *n, global const float *x) {
    size_t i = get_global_id(0);
    int a = n[i], b = n[i + 64] | 1;
    float p = x[i], q = x[i + 64] + 0.125f;
    out += 16 * i;
    out[0] = ((long)a % b + b) % b;
    out[1] = as_int(copysign(p - q * floor(p / q), q));
    out[2] = (uint)a + (ulong)(uint)b >> 32;
    out[3] = (uint)a < (uint)b;
    out[4] = mul_hi(a, b);
    out[5] = a << 20 >> 24;
    out[6] = a & ~0xff0 | (b & 0xff) << 4;
    out[7] = convert_int_sat((long)a + dot(as_char4(a), as_uchar4(b)));
    out[8] = !(p != sqrt(q) && q >= 0);
    out[9] = (a < b) == (p < q) ? a : 42;
    out[10] = (int[]){10, 20, 30}[i % 3];
    out[11] = as_int(p * (p * q) + q * (q * q));
    out[12] = 30;
}
