// The error function and the gamma function.

// Beyond the limits, erf rounds to one and erfc to zero.
@with float  erf_limit=4.0f erfc_limit=10.25f
@with double erf_limit=6.0  erfc_limit=27.5

@for T in reals

// The polynomial is log(erfc(a)) / a, so one formula serves the whole range.
$T erf($T x) {
    $T a = __ir_fmin(${T.erf_limit}, __ir_fabs(x));
    return __hd_times_sign(__ir_fabs(__hd_expm1_moderate(a * __hd_erf_poly(a))), x);
}

// erfc(a) = exp(-a^2) * P((a - 3) / (a + 3)) / (a + 3), with the square kept exact.
$T erfc($T x) {
    $T a = __ir_fmin(${T.erfc_limit}, __ir_fabs(x)), inverse = 1 / (a + 3), square = a * a;
    $T shifted = __ir_mad(square, -${T.log2e}, ${T.shifter});
    $T r = __hd_exp_rest(-square, shifted) - __ir_fma(a, a, -square);
    $T factor = __hd_erfc_poly((a - 3) * inverse) * inverse;
    $T tail = __hd_scale(__ir_mad(__hd_expm1_reduced(r), factor, factor), shifted);
    return __ir_select(x < 0, 2 - tail, __ir_select(x == 0, ($T)1, tail));
}

// start * (r + first) * ... * (r + last), rounded about once.
double __hd_rising_product(double start, double r, double first, double last) {
    double high = start, low = 0;
    for (double i = first; i <= last; i += 1) {
        double factor = r + i, product = high * factor;
        low = __ir_mad(low, factor, __ir_fma(high, factor, -product));
        high = product;
    }
    return high + low;
}

// With x = k + r, the recurrence leads to 1 / gamma(1 + r) = 1 + r * P(r). Far from zero the
// product is scaled down, to stay finite wherever the result is neither zero nor infinite.
double tgamma(double x) {
    double k = __ir_rint(x), r = x - k;
    if (x == 0) return 1 / x;
    if (x > 172) return INFINITY;
    if (!(x > 0 || __ir_fabs(r) > 0)) return NAN;
    if (k < -190) k = -190 - (k - 2 * __ir_floor(k * 0.5));
    double inverse = __ir_mad(r, __hd_gamma_poly(r), 1.0);
    double scale = __ir_select(__ir_fabs(k) > 100, 0x1p-200, 1.0);
    double product = __hd_rising_product(scale, r, __ir_fmin(k, 1.0), __ir_fmax(k - 1, 0.0));
    return __ir_select(k > 0, product / inverse / scale, scale / inverse / product);
}

// For a without a sign. Stirling's series takes over from the recurrence at 8.
@for T in double
$T __hd_lgamma_positive($T a) {
    if (!(a < 8)) {
        double inverse = 1 / a, series = inverse * __hd_stirling_poly(inverse * inverse);
        return __ir_mad(a - 0.5, log(a) - 1, series + ${T.stirling_constant});
    }
    double k = __ir_rint(a), r = a - k;
    double steps = log(__ir_select(k == 0, r, __hd_rising_product(1.0, r, 1.0, k - 1)));
    return __ir_select(k == 0, -steps, steps) - log1p(r * __hd_gamma_poly(r));
}

$T lgamma($T x) {
    $T a = __ir_fabs(x), result = __hd_lgamma_positive(a);
    if (x < -0x1p-60) {
        $T reflected = -log(__ir_fabs(sinpi(a)) * a * ${T.inverse_pi}) - result;
        result = __ir_select(__ir_floor(a) == a, ($T)INFINITY, reflected);
    }
    return result;
}

@for F in tgamma lgamma
float $F(float x) { return (float)$F((double)x); }

@for T in reals
@for S in writable
$T lgamma_r($T x, $S int *sign) {
    $T whole = __ir_floor(x);
    int negative = x < 0 && __ir_floor(whole * 0.5f) * 2 != whole;
    *sign = __ir_select(x <= 0 && whole == x, 0, __ir_select(negative, -1, 1));
    return lgamma(x);
}
