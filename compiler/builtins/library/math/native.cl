// The `native_` and `half_` functions.
//
// The native ones are good to about 16 bits. They have no branch: subnormal numbers count as zero,
// and the sine's error grows with its argument. The `half_` ones owe every edge case of the full
// functions, so they are the full functions.

@for P in native half
float $P_divide(float x, float y) { return x / y; }
float $P_recip(float x) { return 1 / x; }
float $P_sqrt(float x) { return __ir_sqrt(x); }
float $P_rsqrt(float x) { return 1 / __ir_sqrt(x); }

@for F in sin cos tan exp exp2 exp10 log log2 log10
float half_$F(float x) { return $F(x); }
float half_powr(float x, float y) { return powr(x, y); }

// The sum's low bits are the exponent field, which at the two limits means zero and infinity.
float native_exp2(float x) {
    x = __ir_fmin(128.0f, __ir_fmax(-127.0f, x));
    float shifted = x + (0x1.8p23f + 127), k = shifted - (0x1.8p23f + 127);
    return __hd_native_exp2_poly(x - k) * as_float(as_uint(shifted) << 23);
}

float native_log2(float x) {
    float e, f = __hd_log_split_normal(x, &e);
    return __ir_mad(f, __hd_native_log2_poly(f), __ir_select(x > 0, e, -INFINITY));
}

float native_exp(float x) { return native_exp2(x * M_LOG2E_F); }
float native_exp10(float x) { return native_exp2(x * (float)(M_LN10 / M_LN2)); }
float native_log(float x) { return native_log2(x) * M_LN2_F; }
float native_log10(float x) { return native_log2(x) * (float)(M_LN2 / M_LN10); }

// The logarithm of zero is kept finite, so that a zero exponent gives one.
float native_powr(float x, float y) { return native_exp2(y * __ir_fmax(native_log2(x), -FLT_MAX)); }

float native_sin(float x) {
    float shifted = __ir_mad(x, M_1_PI_F, 0x1.8p23f);
    float r = __ir_mad(shifted - 0x1.8p23f, -M_PI_F, x);
    return __hd_negate_if_odd(r * __hd_native_sin_poly(r * r), as_uint(shifted));
}

float native_cos(float x) {
    float shifted = __ir_mad(x, M_1_PI_F, 0x1.8p23f);
    float r = __ir_mad(shifted - 0x1.8p23f, -M_PI_F, x);
    return __hd_negate_if_odd(__hd_native_cos_poly(r * r), as_uint(shifted));
}

float native_tan(float x) { return native_sin(x) / native_cos(x); }

@for N in vectors
@for F in sin cos tan exp exp2 exp10 log log2 log10 recip sqrt rsqrt
float$N $P_$F(float$N x);
@for F in divide powr
float$N $P_$F(float$N x, float$N y);
