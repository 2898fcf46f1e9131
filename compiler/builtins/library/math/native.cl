// The `native_` and `half_` functions.
//
// The native ones are the common paths of the full functions, and have no branch: subnormal numbers
// count as zero, and a sine loses its precision beyond 2^20. The `half_` ones owe every edge case of
// the full functions, so they are the full functions.

@for P in native half
float $P_divide(float x, float y) { return x / y; }
float $P_recip(float x) { return 1 / x; }
float $P_sqrt(float x) { return __ir_sqrt(x); }
float $P_rsqrt(float x) { return 1 / __ir_sqrt(x); }

@for F in sin cos tan exp exp2 exp10 log log2 log10
float half_$F(float x) { return $F(x); }
float half_powr(float x, float y) { return powr(x, y); }

// The clamps keep the power of two between 2^-127, which comes out as zero, and 2^128, which comes
// out as infinity.
@for T in float

$T native_exp2($T x) {
    x = __ir_fmin(128.0f, __ir_fmax(-127.0f, x));
    $T shifted = x + ${T.shifter};
    return __hd_exp2_poly(x - (shifted - ${T.shifter})) * __hd_power_of_two(shifted);
}

$T native_exp($T x) {
    x = __ir_fmin(89.0f, __ir_fmax(-88.0f, x));
    $T shifted = __ir_mad(x, ${T.log2e}, ${T.shifter});
    return __hd_native_exp_poly(__hd_exp_rest(x, shifted)) * __hd_power_of_two(shifted);
}

$T native_exp10($T x) {
    x = __ir_fmin(38.6f, __ir_fmax(-38.2f, x));
    $T shifted = __ir_mad(x, ${T.log2_10}, ${T.shifter});
    return __hd_exp10_poly(__hd_exp10_rest(x, shifted)) * __hd_power_of_two(shifted);
}

// The logarithm, in the base in which that of 2 is `of_two` and that of e is `of_e`.
float __hd_native_log(float x, float of_two, float of_e) {
    float e, f = __hd_log_split_normal(x, &e);
    return __ir_mad(__ir_select(x > 0, e, -INFINITY), of_two, __hd_add_log_tail(f, f) * of_e);
}

float native_log(float x) { return __hd_native_log(x, M_LN2_F, 1); }
float native_log2(float x) { return __hd_native_log(x, 1, M_LOG2E_F); }
float native_log10(float x) { return __hd_native_log(x, (float)(M_LN2 / M_LN10), M_LOG10E_F); }

// The logarithm of zero is kept finite, so that a zero exponent gives one.
float native_powr(float x, float y) { return native_exp2(y * __ir_fmax(native_log2(x), -FLT_MAX)); }

float native_sin(float x) { return __hd_sin_near(x); }
float native_cos(float x) { return __hd_cos_near(x); }
float native_tan(float x) { return native_sin(x) / native_cos(x); }

@for N in vectors
@for F in sin cos tan exp exp2 exp10 log log2 log10 recip sqrt rsqrt
float$N $P_$F(float$N x);
@for F in divide powr
float$N $P_$F(float$N x, float$N y);
