// RUN: global=1 local=1 terms=-1.0..1.0 n=4000 parts=3
// RUN: global=1 local=1 terms=-1.0..1.0 n=4000 parts=7 repeat=12
// RUN: global=4 terms=-1.0..1.0 n=1000 parts=3 repeat=12
// OPTIONS: -cl-fast-relaxed-math
// ALSO-ON: default+hot cranelift+hot
// ROUNDS: 2
// No plan may reorder the sum, and no launch may invert the divisor because it knows `parts`.
float share(float x, int parts) { return x / parts; }

kernel void sums(global float *out, global const float *terms, int n, int parts) {
    int row = get_global_id(0);
    float sum = 0;
    for (int i = 0; i < n; i++) sum += terms[row * n + i] * terms[i];
    out[row] = sum;
    for (int i = 0; i < 16; i++)
        out[4 + 16 * row + i] = terms[i] / parts + share(terms[i + 16], parts) / 3;
}
