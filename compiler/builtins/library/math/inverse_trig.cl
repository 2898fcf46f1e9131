// Inverse sine, cosine and tangent. Each serves radians and half turns: `unit` is one radian in the
// result's measure, and `right` is a right angle.

@for T in reals

// asin(a) up to 1/2. Beyond that, acos(a) / 2, which is asin(sqrt((1 - a) / 2)).
$T __hd_asin_reduced($T a) {
    $T square = __ir_select(a > 0.5f, __ir_mad(a, ($T)-0.5f, ($T)0.5f), a * a);
    $T s = __ir_select(a > 0.5f, __ir_sqrt(square), a);
    return __ir_mad(s * square, __hd_asin_poly(square), s);
}

$T __hd_asin($T x, $T unit, $T right) {
    $T a = __ir_fabs(x), angle = __hd_asin_reduced(a);
    angle = __ir_select(a > 0.5f, __ir_mad(angle, -2 * unit, right), angle * unit);
    return __hd_times_sign(angle, x);
}

$T __hd_acos($T x, $T unit, $T right) {
    $T a = __ir_fabs(x), angle = __hd_times_sign(__hd_asin_reduced(a), x);
    $T outer = __ir_mad(angle, 2 * unit, __ir_select(x < 0, 2 * right, ($T)0));
    return __ir_select(a > 0.5f, outer, __ir_mad(angle, -unit, right));
}

// For t from 0 to 1.
$T __hd_atan_reduced($T t) {
    $T square = t * t;
    return __ir_mad(t * square, __hd_atan_poly(square), t);
}

$T __hd_atan($T x, $T unit, $T right) {
    $T a = __ir_fabs(x), angle = __hd_atan_reduced(__ir_fmin(1 / a, a)) * unit;
    $T right_low = unit == 1 ? ${T.pi_low} / 2 : 0;
    return __hd_times_sign(__ir_select(a > 1, right - (angle - right_low), angle), x);
}

$T __hd_atan2($T y, $T x, $T unit, $T right) {
    $T a = __ir_fabs(x), b = __ir_fabs(y);
    // With the operands in opposite orders, a NaN in either reaches the quotient.
    $T angle = __hd_atan_reduced(__ir_fmin(a, b) / __ir_fmax(b, a)) * unit;
    angle = __ir_select(a == b, __ir_select(a == 0, ($T)0, right / 2), angle);
    angle = __ir_select(b > a, right - angle, angle);
    return __hd_times_sign(__ir_select(as_${T.signed}(x) < 0, 2 * right - angle, angle), y);
}

@for F in asin acos atan
$T $F($T x) { return __hd_$F(x, ($T)1, ${T.pi} / 2); }
$T $Fpi($T x) { return __hd_$F(x, ${T.inverse_pi}, ($T)0.5f); }
$T atan2($T y, $T x) { return __hd_atan2(y, x, ($T)1, ${T.pi} / 2); }
$T atan2pi($T y, $T x) { return __hd_atan2(y, x, ${T.inverse_pi}, ($T)0.5f); }
