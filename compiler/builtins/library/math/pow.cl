// Powers and roots.
//
// A power is 2^(y * log2(x)). The product magnifies the logarithm's error by up to the largest
// exponent, so the logarithm is kept as the sum of two numbers.

@for T in reals

// f / (2 + f), and in `low` what its rounding lost.
$T __hd_log_ratio($T f, private $T *low) {
    $T inverse = 1 / (2 + f), s = f * inverse;
    *low = __ir_fma(-s, f, __ir_mad(s, ($T)-2, f)) * inverse;
    return s;
}

// log2(a) = e + c * (s + s^3 / 3 + ...), where c = 2 / log(2).
float __hd_log2_wide(float a, private float *low) {
    float e, s_low, s = __hd_log_ratio(__hd_log_split(a, &e), &s_low), square = s * s;
    float c = 2 * M_LOG2E_F, c_low = (float)(2 * M_LOG2E - 2 * M_LOG2E_F);
    float high = __ir_fma(s, c, e);
    float lost = __ir_mad(s_low, __ir_mad(square, c, c), __ir_fma(s, c, e - high));
    *low = __ir_mad(s, __ir_mad(square, __hd_pow_log_poly(square), c_low), lost);
    return high;
}

// The same, with the cubic term in two parts as well.
@for T in double
$T __hd_log2_wide($T a, private $T *low) {
    $T e, s_low, s = __hd_log_ratio(__hd_log_split(a, &e), &s_low);
    $T square = s * s, cube = square * s;
    $T cube_low = __ir_mad(__ir_fma(s, s, -square), s, __ir_fma(square, s, -cube));
    $T c = 2 * ${T.log2e}, third = ${T.two_thirds_log2e};
    $T linear = __ir_fma(s, c, e), high = __ir_fma(cube, third, linear);
    $T lost = __ir_fma(s, c, e - linear) + __ir_fma(cube, third, linear - high);
    lost = __ir_mad(s_low, __ir_mad(__ir_mad(square, square, square), c, c), lost);
    lost = __ir_mad(s, 2 * ${T.log2e_low}, __ir_mad(cube_low, third, lost));
    $T tail = __ir_mad(square, __hd_pow_log_poly(square), ${T.two_thirds_log2e_low});
    *low = __ir_mad(cube, tail, lost);
    return high;
}

@for T in reals

// 2^(y * (high + low)), for finite operands.
$T __hd_exp2_product($T y, $T high, $T low) {
    $T whole = __ir_fmin(${T.exp2_limit}, __ir_fmax(-${T.exp2_limit}, y * (high + low)));
    $T shifted = whole + ${T.shifter};
    $T r = __ir_fma(y, low, __ir_fma(y, high, ${T.shifter} - shifted));
    return __hd_scale(__hd_pow_exp2_poly(__ir_fmin(($T)1, __ir_fmax(($T)-1, r))), shifted);
}

// a^y where a is zero or infinite, or y is infinite. A NaN stays one, and so does 0 * infinity.
$T __hd_power_limit($T a, $T y) {
    $T direction = __ir_select(a == 1, ($T)0, __ir_select(a < 1, -a - 1, a)) * y * INFINITY;
    return __ir_fmax(($T)0, direction);
}

int __hd_is_limit($T a, $T y) { return !(a > 0 && a < INFINITY && __ir_fabs(y) < INFINITY); }

$T powr($T x, $T y) {
    $T low, high = __hd_log2_wide(x, &low), result = __hd_exp2_product(y, high, low);
    if (__hd_is_limit(x, y)) result = __ir_select(x < 0, ($T)NAN, __hd_power_limit(x, y));
    return result;
}

// Squares share the branch of the special cases, so a constant 2 leaves one product.
$T pow($T x, $T y) {
    $T a = __ir_fabs(x), low, high = __hd_log2_wide(a, &low);
    $T result = __hd_exp2_product(y, high, low);
    if (__hd_is_limit(x, y) || y == 2) {
        int integer = __ir_ftrunc(y) == y, odd = integer && __ir_ftrunc(y * 0.5f) != y * 0.5f;
        result = __ir_select(integer, result, ($T)NAN);
        result = __ir_select(__hd_is_limit(a, y), __hd_power_limit(a, y), result);
        int one = x == 1 || y == 0 || (a == 1 && __ir_fabs(y) == INFINITY);
        result = __ir_select(one, ($T)1, __ir_select(odd, __hd_times_sign(result, x), result));
        result = __ir_select(y == 2, x * x, result);
    }
    return result;
}

// |x|^(y * (1 + excess)), with the sign of x if n is odd.
$T __hd_integer_power($T x, int n, $T y, $T excess) {
    $T a = __ir_fabs(x), low, high = __hd_log2_wide(a, &low);
    $T result = __hd_exp2_product(y, high, __ir_mad(high + low, excess, low));
    result = __ir_select(a > 0 && a < INFINITY, result, __hd_power_limit(a, y));
    return __ir_select(n & 1, __hd_times_sign(result, x), result);
}

$T pown($T x, int n) {
    if ((uint)n <= 4) {
        $T square = x * x;
        $T result = __ir_select(n & 1, x, ($T)1) * __ir_select(n & 2, square, ($T)1);
        return __ir_select(n == 4, square * square, result);
    }
    // A float may not hold n, but it holds both of these parts.
    $T y = ($T)n, lost = (($T)(n & ~255) - y) + ($T)(n & 255);
    return __hd_integer_power(x, n, y, lost / y);
}

$T rootn($T x, int n) {
    $T y = 1 / ($T)n, result = __hd_integer_power(x, n, y, __ir_fma(-y, ($T)n, ($T)1));
    return __ir_select(n == 0 || (x < 0 && !(n & 1)), ($T)NAN, result);
}

// With e = 3k + j, a polynomial estimates the root of m = 2^j * (1 + f). A step of Halley's method
// then triples the number of right digits.
$T cbrt($T x) {
    $T e, f = __hd_log_split(__ir_fabs(x), &e);
    $T shifted = __ir_mad(e, ($T)1 / 3, ${T.shifter});
    $T j = __ir_mad(shifted - ${T.shifter}, ($T)-3, e);
    $T m = (1 + f) * __ir_select(j < 0, ($T)0.5f, j + 1);
    $T factor = __ir_select(j < 0, 1 / ${T.cbrt2}, __ir_mad(j, ${T.cbrt2} - 1, ($T)1));
    $T y = __hd_cbrt_poly(f) * factor;
    $T error = __ir_fma(-(y * y), y, m);
    y = __ir_mad(y, error / __ir_mad(error, ($T)-2, 3 * m), y) * __hd_power_of_two(shifted);
    return __ir_select(__ir_fabs(e) < INFINITY, __hd_times_sign(y, x), x + x);
}
