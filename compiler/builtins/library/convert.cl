// Explicit conversions, to `T` from `U`.

@for N in vectors
@for R in roundings
@for S in "" _sat
@for T in integers
@for U in scalars
$T$N convert_$T$N$S$R($U$N x) { return ($T$N)($(convert_$T$S$R(x$c)),*); }

@for T in floats
$T$N convert_$T$N$R($U$N x) { return ($T$N)($(convert_$T$R(x$c)),*); }

// Between integers.

@for T in integers
@for U in integers
$T convert_$T$R($U x) { return ($T)x; }

$T convert_$T_sat$R($U x) {
    if ((long)${T.min} > (long)${U.min}) x = __ir_smax(x, ($U)${T.min});
    if ((ulong)${T.max} < (ulong)${U.max}) x = __ir_${U.s}min(x, ($U)${T.max});
    return ($T)x;
}

// To integers from floats.

$T convert_$T$S$R(half x) { return convert_$T$S$R((float)x); }

@for U in reals
@for R,F in "":"" _rtz:"" _rte:__ir_rint _rtp:__ir_ceil _rtn:__ir_floor
$T convert_$T$R($U x) { return ($T)$F(x); }
$T convert_$T_sat$R($U x) { return __hd_saturate_$T($F(x)); }

// `__ir_fmax` turns a NaN into the lower limit, which is right for the unsigned types.
@for T in uchar ushort
$T __hd_saturate_$T($U x) { return ($T)(int)__ir_fmin(__ir_fmax(x, ($U)0), ($U)${T.max}); }

@for T in char short
$T __hd_saturate_$T($U x) {
    x = __ir_select(x == x, x, ($U)0);
    return ($T)(int)__ir_fmin(__ir_fmax(x, ($U)${T.min}), ($U)${T.max});
}

@for T in int uint long ulong
$T __hd_saturate_$T($U x) {
    if (${T.min} != 0) x = __ir_select(x == x, x, ($U)0);
    return __ir_select(x >= ($U)${T.max}, ($T)${T.max}, ($T)__ir_fmax(x, ($U)${T.min}));
}

// To floats. A directed rounding takes the bits of the nearest value, learns whether that lies
// above or below the exact one, and steps to the neighbour if need be.

@for I in short int long
$I __hd_step_rtz($I bits, int above, int below) {
    return bits - __ir_select(bits < 0, below, above);
}

$I __hd_step_rtp($I bits, int above, int below) {
    return bits + __ir_select(bits < 0, -below, below);
}

$I __hd_step_rtn($I bits, int above, int below) {
    return bits - __ir_select(bits < 0, -above, above);
}

@for T in reals
@for U in scalars
@for R in "" _rte
$T convert_$T$R($U x) { return ($T)x; }

@for R in directed
@for U in char uchar short ushort half float
$T convert_$T$R($U x) { return ($T)x; }

@for U in int uint double
double convert_double$R($U x) { return (double)x; }

@for T,U in float:int float:uint float:long float:ulong double:long double:ulong
$T convert_$T$R($U x) {
    $T nearest = ($T)x;
    int beyond = nearest >= ($T)${U.max};
    $U back = ($U)nearest;
    return as_$T(__hd_step$R(as_${T.signed}(nearest), beyond || back > x, !beyond && back < x));
}

float convert_float$R(double x) {
    float nearest = (float)x;
    return as_float(__hd_step$R(as_int(nearest), nearest > x, nearest < x));
}

// To the bits of a half.

ushort __hd_half_bits$R(float x) {
    ushort bits = __ir_tohalf(x);
    float nearest = __ir_fromhalf(bits);
    return __hd_step$R((short)bits, nearest > x, nearest < x);
}

@for R in "" _rte
ushort __hd_half_bits$R(float x) { return __ir_tohalf(x); }

// Rounding to odd first keeps the second rounding right.
@for R in roundings
ushort __hd_half_bits$R(double x) {
    float nearest = (float)x;
    int above = nearest > x, below = nearest < x;
    return __hd_half_bits$R(as_float(__hd_step_rtz(as_int(nearest), above, below) | above | below));
}

@for U in reals
half convert_half$R($U x) { return as_half(__hd_half_bits$R(x)); }
half convert_half$R(half x) { return x; }

// An integer that a float cannot hold is far beyond the largest half.
@for U in integers
half convert_half$R($U x) { return as_half(__hd_half_bits$R((float)x)); }
