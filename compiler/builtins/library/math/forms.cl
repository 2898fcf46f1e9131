// The half and vector forms of the math functions.

@set rounders = ceil floor rint round trunc
@set exponentials = exp exp2 exp10 expm1 log log2 log10 log1p logb sqrt rsqrt cbrt
@set circular = sin cos tan sinpi cospi tanpi asin acos atan asinpi acospi atanpi
@set hyperbolic = sinh cosh tanh asinh acosh atanh
@set unary = rounders exponentials circular hyperbolic erf erfc tgamma lgamma
@set binary = atan2 atan2pi fdim fmax fmin fmod hypot maxmag minmag pow powr remainder

@for F in unary
half $F(half x) { return (half)$F((float)x); }
@for F in binary
half $F(half x, half y) { return (half)$F((float)x, (float)y); }
@for F in ldexp pown rootn
half $F(half x, int n) { return (half)$F((float)x, n); }

half fabs(half x) { return as_half((ushort)(as_ushort(x) & 0x7fff)); }
half copysign(half x, half y) { return bitselect(x, y, as_half((ushort)0x8000)); }
half mad(half x, half y, half z) { return (half)__ir_mad((float)x, (float)y, (float)z); }
int ilogb(half x) { return ilogb((float)x); }

// A double holds the sum exactly, or the smaller term is too small to decide its rounding.
half fma(half x, half y, half z) { return convert_half((double)x * (double)y + (double)z); }

@for S in writable
@for F in frexp lgamma_r
half $F(half x, $S int *second) { return (half)$F((float)x, second); }

half remquo(half x, half y, $S int *quotient) { return (half)remquo((float)x, (float)y, quotient); }

@for F in modf sincos
half $F(half x, $S half *second) {
    float other, result = $F((float)x, &other);
    *second = (half)other;
    return (half)result;
}

half fract(half x, $S half *whole) {
    float integer, part = fract((float)x, &integer);
    *whole = (half)integer;
    return (half)__ir_fmin(0x1.ffcp-1f, part);
}

@for T in floats
@for N in vectors
@for F in unary fabs
$T$N $F($T$N x);
@for F in binary copysign nextafter
$T$N $F($T$N x, $T$N y);
@for F in fmax fmin
$T$N $F($T$N x, $T y);
@for F in fma mad
$T$N $F($T$N x, $T$N y, $T$N z);
@for F in ldexp pown rootn
$T$N $F($T$N x, int$N n);
$T$N ldexp($T$N x, int n);
int$N ilogb($T$N x);
$T$N nan(${T.unsigned}$N code);
@for F in fract modf sincos
$T$N $F($T$N x, $S $T$N *second);
@for F in frexp lgamma_r
$T$N $F($T$N x, $S int$N *second);
$T$N remquo($T$N x, $T$N y, $S int$N *quotient);
