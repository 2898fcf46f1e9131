// Exponentials and hyperbolic functions.
//
// Each writes its argument as k * log(2) + r, takes a polynomial of r, and scales by 2^k. Results
// that underflow are common, so no branch sets them apart. The clamps keep a NaN, because
// `__ir_fmin` and `__ir_fmax` return their second operand for one.

// Adding `shifter` rounds to an integer k, and leaves k + 2 * bias in the low bits of the sum.
// The exponentials overflow or vanish beyond the limits.
@with float  shifter=(0x1.8p23f+254) exp_limit=105.0f exp2_limit=153.0f exp10_limit=46.0f
@with double shifter=(0x1.8p52+2046) exp_limit=747.0  exp2_limit=1078.0 exp10_limit=325.0

@for T in reals

// x * 2^k, in two factors so that each is a normal number.
$T __hd_scale($T x, $T shifted) {
    ${T.unsigned} bits = as_${T.unsigned}(shifted);
    ${T.unsigned} first = bits >> 1 << ${T.fraction};
    return x * as_$T(first) * as_$T((bits << ${T.fraction}) - first);
}

// 2^k, for k in the normal range.
$T __hd_power_of_two($T shifted) {
    return as_$T((as_${T.unsigned}(shifted) - ${T.bias}) << ${T.fraction});
}

$T __hd_exp_rest($T x, $T shifted) {
    $T k = shifted - ${T.shifter};
    return __ir_fma(k, -${T.ln2_low}, __ir_fma(k, -${T.ln2}, x));
}

$T __hd_exp10_rest($T x, $T shifted) {
    $T k = shifted - ${T.shifter};
    return __ir_fma(k, -${T.log10_2_low}, __ir_fma(k, -${T.log10_2}, x));
}

$T exp($T x) {
    x = __ir_fmin(${T.exp_limit}, __ir_fmax(-${T.exp_limit}, x));
    $T shifted = __ir_mad(x, ${T.log2e}, ${T.shifter});
    return __hd_scale(__hd_exp_poly(__hd_exp_rest(x, shifted)), shifted);
}

$T exp2($T x) {
    x = __ir_fmin(${T.exp2_limit}, __ir_fmax(-${T.exp2_limit}, x));
    $T shifted = x + ${T.shifter};
    return __hd_scale(__hd_exp2_poly(x - (shifted - ${T.shifter})), shifted);
}

$T exp10($T x) {
    x = __ir_fmin(${T.exp10_limit}, __ir_fmax(-${T.exp10_limit}, x));
    $T shifted = __ir_mad(x, ${T.log2_10}, ${T.shifter});
    return __hd_scale(__hd_exp10_poly(__hd_exp10_rest(x, shifted)), shifted);
}

$T __hd_expm1_reduced($T r) { return __ir_mad(r * r, __hd_expm1_poly(r), r); }

// For |x| up to 80.
$T __hd_expm1_moderate($T x) {
    $T shifted = __ir_mad(x, ${T.log2e}, ${T.shifter}), power = __hd_power_of_two(shifted);
    return __ir_mad(__hd_expm1_reduced(__hd_exp_rest(x, shifted)), power, power - 1);
}

$T expm1($T x) {
    $T result = __hd_expm1_moderate(__ir_fmax(($T)-80, x));
    if (x > 80) result = exp(x);
    return __ir_select(x == 0, x, result);
}

// exp(a) / 2, for a without a sign.
$T __hd_half_exp($T a) {
    a = __ir_fmin(${T.exp_limit}, a);
    $T shifted = __ir_mad(a, ${T.log2e}, ${T.shifter});
    return __hd_scale(1 + __hd_expm1_reduced(__hd_exp_rest(a, shifted)), shifted - 1);
}

$T cosh($T x) {
    $T h = __hd_half_exp(__ir_fabs(x));
    return h + 0.25f / h;
}

$T sinh($T x) {
    $T a = __ir_fabs(x), h = __hd_half_exp(a), square = a * a;
    $T small = __ir_mad(a * square, __hd_sinh_poly(square), a);
    return __hd_times_sign(__ir_select(a < 1, small, h - 0.25f / h), x);
}

$T tanh($T x) {
    $T e = __hd_expm1_moderate(__ir_fmin(($T)40, 2 * __ir_fabs(x)));
    return __hd_times_sign(e / (e + 2), x);
}
