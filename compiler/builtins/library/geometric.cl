// Geometric functions, and `hypot`.

// Under `least_square`, underflow may have cost a sum of squares some precision. Scaled by `grow`
// or `shrink`, components whose sum was too small or too large square safely. Shrinking any further
// would lose small components of a direction.
@with float  least_square=0x1p-100f grow=0x1p90f shrink=0x1p-66f
@with double least_square=0x1p-960  grow=0x1p600 shrink=0x1p-514

@for T in reals
int __hd_needs_scaling($T square) { return !(square >= ${T.least_square} && square < INFINITY); }

$T hypot($T x, $T y) {
    $T square = __ir_mad(x, x, y * y), result = __ir_sqrt(square);
    if (__hd_needs_scaling(square)) {
        int infinite = __ir_fabs(x) == INFINITY || __ir_fabs(y) == INFINITY;
        $T scale = __ir_select(square < 1, ${T.grow}, ${T.shrink});
        x *= scale;
        y *= scale;
        result = __ir_select(infinite, ($T)INFINITY, __ir_sqrt(__ir_mad(x, x, y * y)) / scale);
    }
    return result;
}

$T dot($T p, $T q) { return p * q; }
$T dot($T2 p, $T2 q) { return __ir_mad(p.y, q.y, p.x * q.x); }
$T dot($T3 p, $T3 q) { return __ir_mad(p.z, q.z, __ir_mad(p.y, q.y, p.x * q.x)); }

$T dot($T4 p, $T4 q) {
    return __ir_mad(p.w, q.w, __ir_mad(p.z, q.z, __ir_mad(p.y, q.y, p.x * q.x)));
}

// Not fused, so that the product of a vector with itself is exactly zero.
$T3 cross($T3 p, $T3 q) { return p.yzx * q.zxy - p.zxy * q.yzx; }
$T4 cross($T4 p, $T4 q) { return ($T4)(cross(p.xyz, q.xyz), ($T)0); }

$T length($T p) { return __ir_fabs(p); }
$T normalize($T p) { return __ir_select(__ir_fabs(p) > 0, __hd_times_sign(($T)1, p), p); }

@for N in 2 3 4
$T length($T$N p) {
    $T square = dot(p, p), result = __ir_sqrt(square);
    if (__hd_needs_scaling(square)) {
        $T scale = __ir_select(square < 1, ${T.grow}, ${T.shrink});
        p *= scale;
        result = __ir_sqrt(dot(p, p)) / scale;
    }
    return result;
}

// An infinite component becomes one, and a finite one zero.
$T __hd_infinite_direction($T x) {
    return __hd_times_sign(__ir_select(__ir_fabs(x) == INFINITY, ($T)1, ($T)0), x);
}

$T$N normalize($T$N p) {
    $T square = dot(p, p);
    if (__hd_needs_scaling(square)) {
        p *= __ir_select(square < 1, ${T.grow}, ${T.shrink});
        int infinite = dot(p, p) == INFINITY;
        p = ($T$N)($(__ir_select(infinite, __hd_infinite_direction(p$c), p$c)),*);
        square = dot(p, p);
        square = __ir_select(square == 0, ($T)1, square);
    }
    return p * (1 / __ir_sqrt(square));
}

@for N in "" 2 3 4
$T distance($T$N p, $T$N q) { return length(p - q); }
float fast_length(float$N p) { return __ir_sqrt(dot(p, p)); }
float fast_distance(float$N p, float$N q) { return fast_length(p - q); }

float$N fast_normalize(float$N p) {
    float square = dot(p, p);
    return p * __ir_select(square == 0, 1.0f, 1 / __ir_sqrt(square));
}

half length(half$N p) { return (half)fast_length(convert_float$N(p)); }
half$N normalize(half$N p) { return convert_half$N(normalize(convert_float$N(p))); }
@for F in dot distance
half $F(half$N p, half$N q) { return (half)$F(convert_float$N(p), convert_float$N(q)); }

@for N in 3 4
half$N cross(half$N p, half$N q) {
    return convert_half$N(cross(convert_float$N(p), convert_float$N(q)));
}
