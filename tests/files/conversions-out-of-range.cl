// OpenCL leaves these results open, but they must not depend on the plan or on folding.
// RUN: global=256 singles=bits doubles=bits scale=1
// RUN: global=67 singles=-8..8 doubles=-8..8 scale=1073741824
// RUN: global=67 singles=-8..8 doubles=-8..8 scale=4611686018427387904
// RUN: global=1 singles=5 doubles=-3 scale=1000000000
#define CONVERT(x) (long4)((int)(x), (uint)(x), (long)(x), (ulong)(x))

kernel void convert(global long4 *out, global const float *singles, global const double *doubles,
                    float scale) {
    size_t i = get_global_id(0);
    out[4 * i] = CONVERT(singles[i] * scale);
    out[4 * i + 1] = CONVERT(doubles[i] * scale);
    out[4 * i + 2] = CONVERT(5 * scale);
    out[4 * i + 3] = CONVERT(1e20f);
}
