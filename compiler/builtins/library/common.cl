// Common functions. Unlike `fmin` and `fmax`, these need not pass over a NaN.

@for T in reals
@for F in min max
$T $F($T x, $T y) { return __ir_f$F(x, y); }

$T clamp($T x, $T low, $T high) { return __ir_fmin(__ir_fmax(x, low), high); }
$T degrees($T x) { return x * ${T.degrees_per_radian}; }
$T radians($T x) { return x * ${T.radians_per_degree}; }
$T mix($T x, $T y, $T a) { return __ir_mad(y - x, a, x); }
$T step($T edge, $T x) { return __ir_select(x < edge, ($T)0, ($T)1); }

$T smoothstep($T from, $T to, $T x) {
    $T t = __ir_fmin(__ir_fmax((x - from) / (to - from), ($T)0), ($T)1);
    return t * t * __ir_mad(t, ($T)-2, ($T)3);
}

$T sign($T x) {
    $T magnitude = __ir_select(__ir_fabs(x) > 0, ($T)1, ($T)0);
    return __ir_select(x == x, __hd_times_sign(magnitude, x), ($T)0);
}

@for F in degrees radians sign
half $F(half x) { return (half)$F((float)x); }
@for F in min max step
half $F(half x, half y) { return (half)$F((float)x, (float)y); }
@for F in clamp mix smoothstep
half $F(half x, half y, half z) { return (half)$F((float)x, (float)y, (float)z); }

@for T in floats
@for N in vectors
@for F in degrees radians sign
$T$N $F($T$N x);
@for F in min max step
$T$N $F($T$N x, $T$N y);
@for F in clamp mix smoothstep
$T$N $F($T$N x, $T$N y, $T$N z);
@for F in min max
$T$N $F($T$N x, $T y);
$T$N clamp($T$N x, $T low, $T high);
$T$N mix($T$N x, $T$N y, $T a);
$T$N step($T edge, $T$N x);
$T$N smoothstep($T from, $T to, $T$N x);
