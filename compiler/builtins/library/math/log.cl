// Logarithms and inverse hyperbolic functions.
//
// Each writes its argument as 2^e * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).

float __hd_unbiased(uint field) { return (float)((int)field - 127); }

// Vectors have no conversion from 64-bit integers, so this borrows the exponent of 2^52.
double __hd_unbiased(ulong field) { return as_double(field | as_ulong(0x1p52)) - (0x1p52 + 1023); }

@for T in reals

// Returns f and stores e, for a positive normal number. For any other, f is still in its range.
$T __hd_log_split_normal($T x, private $T *e) {
    ${T.unsigned} root = as_${T.unsigned}(${T.sqrt_half});
    ${T.unsigned} bits = as_${T.unsigned}(x) + (as_${T.unsigned}(($T)1) - root);
    *e = __hd_unbiased(bits >> ${T.fraction});
    return as_$T((bits & (((${T.unsigned})1 << ${T.fraction}) - 1)) + root) - 1;
}

// The same for every number. Where the logarithm is infinite or a NaN, e is that.
$T __hd_log_split($T x, private $T *e) {
    $T f = __hd_log_split_normal(x, e);
    if (!(x >= ${T.tiny} && x < INFINITY)) {
        f = __hd_log_split_normal(x * ${T.unit}, e);
        $T special = __ir_select(x == 0, ($T)-INFINITY, __ir_select(x > 0, x, ($T)NAN));
        *e = __ir_select(x > 0 && x < 1, *e - ${T.fraction}, special);
    }
    return f;
}

// base + log(1 + f) - f.
float __hd_add_log_tail(float base, float f) { return __ir_mad(f * f, __hd_log_poly(f), base); }

// With s = f / (2 + f), the logarithm is 2s + s^3 * P(s^2), and 2s = f - s * f.
double __hd_add_log_tail(double base, double f) {
    double s = f / (2 + f), square = s * s;
    return __ir_mad(s, __ir_mad(square, __hd_log_ratio_poly(square), -f), base);
}

$T log($T x) {
    $T e, f = __hd_log_split(x, &e);
    return __ir_mad(e, ${T.ln2}, __hd_add_log_tail(f, f));
}

$T log2($T x) {
    $T e, f = __hd_log_split(x, &e);
    return __ir_mad(__hd_add_log_tail(f, f), ${T.log2e}, e);
}

$T log10($T x) {
    $T e, f = __hd_log_split(x, &e), l = __hd_add_log_tail(f, f);
    return __ir_fma(e, ${T.log10_2}, __ir_fma(l, ${T.log10e}, l * ${T.log10e_low}));
}

// 1 + x has lost low bits of x, so f is taken from x again, unless they are too small to matter.
$T log1p($T x) {
    $T e, f = __hd_log_split(1 + x, &e);
    $T down = __hd_power_of_two(${T.shifter} - e);
    f = __ir_select(__ir_fabs(e) < 64, __ir_fma(x, down, down - 1), f);
    $T low = __ir_select(__ir_fabs(e) < 64, e * ${T.ln2_low}, ($T)0);
    return __ir_select(x == 0, x, __ir_fma(e, ${T.ln2}, f) + __hd_add_log_tail(low, f));
}

// Past 2^28, both of these are log(2x).
$T asinh($T x) {
    $T a = __ir_fabs(x), square = a * a;
    int large = a > 0x1p28f;
    $T l = log1p(__ir_select(large, a - 1, a + square / (1 + __ir_sqrt(1 + square))));
    return __hd_times_sign(__ir_select(large, l + ${T.ln2}, l), x);
}

$T acosh($T x) {
    $T t = __ir_select(x < 1, ($T)NAN, x - 1);
    int large = x > 0x1p28f;
    $T l = log1p(__ir_select(large, t, t + __ir_sqrt(__ir_mad(t, t, t + t))));
    return __ir_select(large, l + ${T.ln2}, l);
}

$T atanh($T x) {
    $T a = __ir_fabs(x);
    return __hd_times_sign(0.5f * log1p((a + a) / (1 - a)), x);
}
