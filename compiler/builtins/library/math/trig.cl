// Sine, cosine and tangent.
//
// Up to `trig_limit`, three fused products take a multiple of pi from the argument (Cody and
// Waite). Adding `rounder` rounds to an integer and leaves it in the low bits of the sum.
@with float  trig_limit=0x1p20f rounder=0x1.8p23f
@with double trig_limit=0x1p40  rounder=0x1.8p52

@for T in reals

$T __hd_less_pi_times($T x, $T k) {
    x = __ir_fma(k, -${T.pi_first}, x);
    return __ir_fma(k, -${T.pi_third}, __ir_fma(k, -${T.pi_second}, x));
}

// `x`, negated if bit 0 of `count` is set.
$T __hd_negate_if_odd($T x, ${T.unsigned} count) {
    return as_$T(as_${T.unsigned}(x) ^ count << (${T.bits} - 1));
}

// sin(r + quarters * pi / 2), for |r| up to pi / 4. Two calls on one angle share the polynomials.
$T __hd_sin_quarters($T r, ${T.unsigned} quarters) {
    $T square = r * r;
    $T sine = __ir_mad(r * square, __hd_sin_poly(square), r);
    $T cosine = __ir_mad(square, __hd_cos_poly(square), ($T)1);
    return __hd_negate_if_odd(__ir_select((quarters & 1) != 0, cosine, sine), quarters >> 1);
}

// sin(r), for |r| up to pi / 2. Rounding could carry it past one, which the error bound allows but
// programs that go on to `acos` or `sqrt(1 - s * s)` do not expect.
$T __hd_sin_half_turn($T r) {
    return __ir_fmin(($T)1, __ir_fmax(($T)-1, r * __hd_sin_wide_poly(r * r)));
}

// sin(x + quarters * pi / 2), for any x. Whole turns are dropped from each exact part of
// x * 2 / pi before the parts are summed. It stays a loop, since every sine compiles it.
__attribute__((noinline)) float __hd_sin_far(float x, int quarters) {
    double count = 0, rest = 0;
    __attribute__((opencl_unroll_hint(1)))
    for (int i = 0; i < 7; i++) {
        double part = x * __hd_two_over_pi_parts[i];
        part = __ir_mad(__ir_rint(part * 0.25), -4.0, part);
        double whole = __ir_rint(rest + part);
        rest += part - whole;
        count += whole;
    }
    return __hd_sin_quarters((float)(rest * M_PI_2), (uint)((int)count + quarters));
}

// The same, for |x| from 2^20 on (Payne and Hanek). Bits of 2 / pi that would add whole turns are
// skipped, and the next 192 multiply the significand.
@for T in double
__attribute__((noinline)) $T __hd_sin_far($T x, int quarters) {
    ulong bits = as_ulong(__ir_fabs(x)), m = (bits & 0xffffffffffffful) | 0x10000000000000ul;
    uint place = (uint)(bits >> 52) - 1013, shift = place & 63;
    constant ulong *words = __hd_two_over_pi + (place >> 6);
    ulong w0 = words[0] << shift | words[1] >> 1 >> (63 - shift);
    ulong w1 = words[1] << shift | words[2] >> 1 >> (63 - shift);
    ulong w2 = words[2] << shift | words[3] >> 1 >> (63 - shift);
    ulong middle = m * w1, low = middle + __ir_umulhi(m, w2);
    ulong high = m * w0 + __ir_umulhi(m, w1) + (low < middle);

    // Two bits count quarter turns. The rest is a signed fraction of one, taken by its magnitude.
    ulong count = (high + (1ul << 61)) >> 62, top = high << 2 | low >> 62;
    ulong negative = (long)top >> 63;
    top ^= negative;
    $T head = ($T)(long)(top & ~2047ul);
    $T tail = __ir_mad(($T)(long)((low << 2 ^ negative) >> 1), 0x1p-63, ($T)(long)(top & 2047));
    $T r = __ir_fma(head, ${T.pi}, __ir_mad(head, ${T.pi_low}, tail * ${T.pi})) * 0x1p-65;
    r = __hd_times_sign(__hd_negate_if_odd(r, negative), x);
    return __hd_sin_quarters(r, __ir_select(x < 0, -count, count) + quarters) + (x - x);
}

@for T in reals

// The sine and the cosine up to `trig_limit`.
$T __hd_sin_near($T x) {
    $T shifted = __ir_mad(x, ${T.inverse_pi}, ${T.rounder});
    $T r = __hd_less_pi_times(x, shifted - ${T.rounder});
    return __hd_negate_if_odd(__hd_sin_half_turn(r), as_${T.unsigned}(shifted));
}

// cos(x) = sin(x - (k - 1/2) * pi), negated for odd k.
$T __hd_cos_near($T x) {
    $T a = __ir_fabs(x), shifted = __ir_mad(a, ${T.inverse_pi}, ($T)0.5f) + ${T.rounder};
    $T r = __hd_less_pi_times(a, shifted - ${T.rounder} - 0.5f);
    return __hd_negate_if_odd(__hd_sin_half_turn(r), as_${T.unsigned}(shifted));
}

$T sin($T x) {
    $T result = __hd_sin_near(x);
    if (__ir_fabs(x) > ${T.trig_limit}) result = __hd_sin_far(x, 0);
    return result;
}

$T cos($T x) {
    $T result = __hd_cos_near(x);
    if (__ir_fabs(x) > ${T.trig_limit}) result = __hd_sin_far(x, 1);
    return result;
}

@for S in writable
$T sincos($T x, $S $T *cosine) {
    $T a = __ir_fabs(x), shifted = __ir_mad(a, 2 * ${T.inverse_pi}, ${T.rounder});
    $T r = __hd_less_pi_times(a, (shifted - ${T.rounder}) * 0.5f);
    $T s = __hd_sin_quarters(r, as_${T.unsigned}(shifted));
    $T c = __hd_sin_quarters(r, as_${T.unsigned}(shifted) + 1);
    if (a > ${T.trig_limit}) {
        s = __hd_sin_far(a, 0);
        c = __hd_sin_far(a, 1);
    }
    *cosine = c;
    return __hd_times_sign(s, x);
}

$T tan($T x) {
    $T cosine, sine = sincos(x, &cosine);
    return sine / cosine;
}

// sin(pi * a + quarters * pi / 2), whose reduction is exact. A zero result is positive.
$T __hd_sinpi_quarters($T a, int quarters) {
    a = __ir_mad(__ir_rint(a * 0.5f), ($T)-2, a);
    $T shifted = __ir_mad(a, ($T)2, ${T.rounder});
    a = __ir_mad(shifted - ${T.rounder}, ($T)-0.5f, a);
    $T r = __ir_fma(a, ${T.pi}, a * ${T.pi_low});
    return __hd_sin_quarters(r, as_${T.unsigned}(shifted) + quarters) + 0;
}

$T sinpi($T x) { return __hd_times_sign(__hd_sinpi_quarters(__ir_fabs(x), 0), x); }
$T cospi($T x) { return __hd_sinpi_quarters(__ir_fabs(x), 1); }
$T tanpi($T x) { return sinpi(x) / cospi(x); }
