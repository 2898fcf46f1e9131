// Remainders, which are exact.

@for T in reals

// `a` modulo `b`, given their rounded quotient, which is under 2^fraction. Its integer part is
// right or one too large, and either way the fused product leaves no rounding error.
$T __hd_remainder_step($T a, $T b, $T quotient) {
    $T rest = __ir_fma(-__ir_ftrunc(quotient), b, a);
    return __ir_select(rest < 0, rest + b, rest);
}

// Long division, with nearly a significand of quotient bits in each step.
__attribute__((noinline)) $T __hd_remainder_far($T a, $T b) {
    if (!(a < INFINITY && b > 0)) return NAN;
    while (a >= b) {
        int shift = __hd_exponent(a) - __hd_exponent(b) - (${T.fraction} - 2);
        $T divisor = ldexp(b, __ir_smax(shift, 0));
        a = __hd_remainder_step(a, divisor, a / divisor);
    }
    return a;
}

// For operands without a sign.
$T __hd_modulo($T a, $T b) {
    $T quotient = a / b, rest = __hd_remainder_step(a, b, quotient);
    if (!(quotient < ${T.unit} && b < INFINITY)) rest = __hd_remainder_far(a, b);
    return rest;
}

$T fmod($T x, $T y) { return __hd_times_sign(__hd_modulo(__ir_fabs(x), __ir_fabs(y)), x); }

@for S in writable
$T remquo($T x, $T y, $S int *quotient) {
    // Only seven bits of the quotient are asked for.
    $T b = __ir_fabs(y), a = __hd_modulo(__ir_fabs(x), b * 128);
    $T count = __ir_ftrunc(a / b);
    $T rest = __ir_select(b == INFINITY, a, __ir_fma(-count, b, a));
    int over = rest < 0, low = (int)count - over;
    rest = __ir_select(over, rest + b, rest);
    int up = rest > b - rest || (rest == b - rest && (low & 1));
    low = __ir_select(rest == rest, (low + up) & 127, 0);
    *quotient = __ir_select((as_${T.signed}(x) ^ as_${T.signed}(y)) < 0, -low, low);
    return __hd_times_sign(__ir_select(up, rest - b, rest), x);
}

$T remainder($T x, $T y) {
    int quotient;
    return remquo(x, y, &quotient);
}
