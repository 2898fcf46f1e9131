// Functions whose result is exact or correctly rounded, and the bit tricks that the others share.

@for T in reals

// `x`, negated if `y` has its sign bit set.
$T __hd_times_sign($T x, $T y) {
    return as_$T(as_${T.unsigned}(x) ^ (as_${T.unsigned}(y) & ${T.sign}));
}

// Two to a power in the normal range.
$T __hd_two_to_$T(int n) { return as_$T((${T.unsigned})(uint)(n + ${T.bias}) << ${T.fraction}); }

@for F,O in fabs:fabs sqrt:sqrt floor:floor ceil:ceil trunc:ftrunc rint:rint
$T $F($T x) { return __ir_$O(x); }

@for F in fma mad
$T $F($T x, $T y, $T z) { return __ir_$F(x, y, z); }

@for F in fmin fmax
$T $F($T x, $T y) { return __ir_select(y != y, x, __ir_$F(x, y)); }

@for F,O,G in maxmag:>:fmax minmag:<:fmin
$T $F($T x, $T y) {
    $T a = __ir_fabs(x), b = __ir_fabs(y);
    return __ir_select(a $O b, x, __ir_select(b $O a, y, $G(x, y)));
}

$T copysign($T x, $T y) { return __hd_times_sign(__ir_fabs(x), y); }
$T fdim($T x, $T y) { return __ir_select(x <= y, ($T)0, x - y); }
$T round($T x) { return __ir_ftrunc(x + __hd_times_sign(${T.below_one} / 2, x)); }
$T rsqrt($T x) { return 1 / __ir_sqrt(x); }

// `ldexp` for a power that no normal number holds. The steps down stop short of the subnormal
// range unless the result vanishes, so only the last product rounds.
__attribute__((noinline)) $T __hd_ldexp_far($T x, int n) {
    for (int i = 0; i < 2; i++) {
        int step = __ir_select(n < 1 - ${T.bias}, ${T.fraction} + 2 - ${T.bias}, 0);
        step = __ir_select(n > ${T.bias}, ${T.bias}, step);
        x *= __hd_two_to_$T(step);
        n -= step;
    }
    return x * __hd_two_to_$T(__ir_smin(__ir_smax(n, 1 - ${T.bias}), ${T.bias}));
}

$T ldexp($T x, int n) {
    $T result = x * __hd_two_to_$T(n);
    if ((uint)n + (${T.bias} - 1) >= 2 * ${T.bias}) result = __hd_ldexp_far(x, n);
    return result;
}

// The exponent of a finite number other than zero.
int __hd_exponent($T x) {
    $T a = __ir_fabs(x);
    int subnormal = a < ${T.tiny};
    int field = as_${T.unsigned}(__ir_select(subnormal, a * ${T.unit}, a)) >> ${T.fraction};
    return field - __ir_select(subnormal, ${T.bias} + ${T.fraction}, ${T.bias});
}

int ilogb($T x) {
    int special = __ir_select(x == 0, FP_ILOGB0, __ir_select(x != x, FP_ILOGBNAN, INT_MAX));
    return __ir_select(x != 0 && __ir_fabs(x) < INFINITY, __hd_exponent(x), special);
}

$T logb($T x) {
    $T exponent = __ir_select(x == 0, ($T)-INFINITY, ($T)__hd_exponent(x));
    return __ir_select(__ir_fabs(x) < INFINITY, exponent, x * x);
}

@for S in writable
$T frexp($T x, $S int *exponent) {
    int ordinary = x != 0 && __ir_fabs(x) < INFINITY;
    $T normal = __ir_select(__ir_fabs(x) < ${T.tiny}, x * ${T.unit}, x);
    ${T.unsigned} rest = as_${T.unsigned}(normal) & ~as_${T.unsigned}(($T)INFINITY);
    *exponent = __ir_select(ordinary, __hd_exponent(x) + 1, 0);
    return __ir_select(ordinary, as_$T(rest | as_${T.unsigned}(($T)0.5f)), x);
}

$T modf($T x, $S $T *whole) {
    $T integer = __ir_ftrunc(x);
    *whole = integer;
    return copysign(__ir_select(__ir_fabs(x) == INFINITY, ($T)0, x - integer), x);
}

$T fract($T x, $S $T *whole) {
    $T integer = __ir_floor(x);
    *whole = integer;
    int signed_zero = x == 0 || __ir_fabs(x) == INFINITY;
    $T part = __ir_fmin(${T.below_one}, x - integer);
    return __ir_select(signed_zero, __hd_times_sign(($T)0, x), part);
}

@for T in floats
$T nan(${T.unsigned} code) { return as_$T((${T.unsigned})(code | ${T.quiet_nan})); }

$T nextafter($T x, $T y) {
    ${T.signed} bits = as_${T.signed}(x);
    ${T.signed} next = bits + __ir_select((x < y) == (bits >= 0), 1, -1);
    ${T.signed} least = (as_${T.signed}(y) & ${T.sign}) | 1;
    $T result = as_$T(__ir_select(x == 0, least, next));
    return __ir_select(x < y || x > y, result, __ir_select(x == y, y, ($T)(x + y)));
}
