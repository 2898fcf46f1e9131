// Integer functions, with cl_khr_extended_bit_ops and cl_khr_integer_dot_product.

@for T in integers
@for F in clz ctz popcount
$T $F($T x) { return __ir_$F(x); }

@for F in min max
$T $F($T x, $T y) { return __ir_${T.s}$F(x, y); }

$T clamp($T x, $T low, $T high) { return __ir_${T.s}min(__ir_${T.s}max(x, low), high); }
$T rotate($T x, $T y) { return __ir_rotl(x, y); }
$T mul_hi($T x, $T y) { return __ir_${T.s}mulhi(x, y); }
$T mad_hi($T x, $T y, $T z) { return __ir_add(__ir_${T.s}mulhi(x, y), z); }
$T hadd($T x, $T y) { return (x & y) + ((x ^ y) >> 1); }
$T rhadd($T x, $T y) { return (x | y) - ((x ^ y) >> 1); }

${T.unsigned} abs_diff($T x, $T y) {
    return __ir_sub(__ir_${T.s}max(x, y), __ir_${T.s}min(x, y));
}

@for T in signed
${T.unsigned} abs($T x) { return __ir_abs(x); }

$T add_sat($T x, $T y) {
    $T sum = __ir_add(x, y);
    $T limit = (x >> (${T.bits} - 1)) ^ ${T.max};
    return __ir_select(($T)((sum ^ x) & (sum ^ y)) < 0, limit, sum);
}

$T sub_sat($T x, $T y) {
    $T difference = __ir_sub(x, y);
    $T limit = (x >> (${T.bits} - 1)) ^ ${T.max};
    return __ir_select(($T)((difference ^ x) & (x ^ y)) < 0, limit, difference);
}

@for T in unsigned
$T abs($T x) { return x; }
$T add_sat($T x, $T y) { return __ir_add(x, __ir_umin(y, ($T)~x)); }
$T sub_sat($T x, $T y) { return __ir_sub(x, __ir_umin(x, y)); }

@for T,W in char:int uchar:uint short:int ushort:uint int:long uint:ulong
$T mad_sat($T x, $T y, $T z) { return convert_$T_sat(($W)x * y + z); }

ulong mad_sat(ulong x, ulong y, ulong z) {
    return __ir_select(__ir_umulhi(x, y) != 0, (ulong)ULONG_MAX, add_sat(x * y, z));
}

long mad_sat(long x, long y, long z) {
    ulong low = (ulong)x * (ulong)y + (ulong)z;
    long high = __ir_smulhi(x, y) + (z >> 63) + (low < (ulong)z);
    return __ir_select(high == (long)low >> 63, (long)low, (high >> 63) ^ LONG_MAX);
}

// Operands beyond 24 bits give implementation-defined results: here, the full product.
@for T in int uint
$T mul24($T x, $T y) { return x * y; }
$T mad24($T x, $T y, $T z) { return x * y + z; }

@for T in char uchar short ushort int uint
${T.wide} upsample($T high, ${T.unsigned} low) { return (${T.wide})high << ${T.bits} | low; }

@for N in vectors
${T.wide}$N upsample($T$N high, ${T.unsigned}$N low);

@for T in int uint
$T$N mul24($T$N x, $T$N y);
$T$N mad24($T$N x, $T$N y, $T$N z);

@for T in integers
@for F in clz ctz popcount bit_reverse
$T$N $F($T$N x);
@for F in min max rotate mul_hi hadd rhadd add_sat sub_sat
$T$N $F($T$N x, $T$N y);
@for F in min max
$T$N $F($T$N x, $T y);
@for F in clamp mad_hi mad_sat
$T$N $F($T$N x, $T$N y, $T$N z);
$T$N clamp($T$N x, $T low, $T high);
${T.unsigned}$N abs($T$N x);
${T.unsigned}$N abs_diff($T$N x, $T$N y);

// Bit fields. Shifts wrap their count, so an empty field is a case of its own.

$T bitfield_insert($T base, $T insert, uint offset, uint count) {
    ${T.unsigned} ones = (${T.unsigned})-1 >> (${T.bits} - count);
    $T mask = __ir_select(count == 0, ($T)0, ($T)(ones << offset));
    return (base & ~mask) | ((insert << offset) & mask);
}

${T.signed} bitfield_extract_signed($T base, uint offset, uint count) {
    ${T.signed} field = (${T.signed})(base << (${T.bits} - offset - count)) >> (${T.bits} - count);
    return __ir_select(count == 0, (${T.signed})0, field);
}

${T.unsigned} bitfield_extract_unsigned($T base, uint offset, uint count) {
    ${T.unsigned} top = base << (${T.bits} - offset - count);
    return __ir_select(count == 0, (${T.unsigned})0, (${T.unsigned})(top >> (${T.bits} - count)));
}

$T bit_reverse($T x) {
    ${T.unsigned} nibbles = (${T.unsigned})0x0f0f0f0f0f0f0f0ful;
    ${T.unsigned} pairs = (${T.unsigned})0x3333333333333333ul;
    ${T.unsigned} singles = (${T.unsigned})0x5555555555555555ul;
    ${T.unsigned} bits = x;
    if (${T.bits} > 8) bits = __ir_bswap(bits);
    bits = (bits & nibbles) << 4 | (bits >> 4 & nibbles);
    bits = (bits & pairs) << 2 | (bits >> 2 & pairs);
    return (bits & singles) << 1 | (bits >> 1 & singles);
}

$T$N bitfield_insert($T$N base, $T$N insert, uint offset, uint count);
${T.signed}$N bitfield_extract_signed($T$N base, uint offset, uint count);
${T.unsigned}$N bitfield_extract_unsigned($T$N base, uint offset, uint count);

// Dot products of four bytes.

@for R,A,B,P in uint:uchar:uchar:uu int:char:char:ss int:uchar:char:us int:char:uchar:su
$R dot($A4 a, $B4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
$R dot_acc_sat($A4 a, $B4 b, $R sum) { return add_sat(dot(a, b), sum); }
$R dot_4x8packed_$P_$R(uint a, uint b) { return dot(as_$A4(a), as_$B4(b)); }

$R dot_acc_sat_4x8packed_$P_$R(uint a, uint b, $R sum) {
    return dot_acc_sat(as_$A4(a), as_$B4(b), sum);
}
