// The `__builtin_` functions of GCC and Clang that have fixed types, and helpers for those that
// the front end defines. `L` is the ending that names the type; `long long` is `long`.

// Overflow. Each stores the wrapped result, and tells whether the exact one differs.

@for S in writable
@for T,L in int:"" long:l long:ll
bool __builtin_sadd$L_overflow($T a, $T b, $S $T *result) {
    $T sum = __ir_add(a, b);
    *result = sum;
    return ((sum ^ a) & (sum ^ b)) < 0;
}

bool __builtin_ssub$L_overflow($T a, $T b, $S $T *result) {
    $T difference = __ir_sub(a, b);
    *result = difference;
    return ((difference ^ a) & (a ^ b)) < 0;
}

bool __builtin_smul$L_overflow($T a, $T b, $S $T *result) {
    $T low = __ir_mul(a, b);
    *result = low;
    return __ir_smulhi(a, b) != low >> (${T.bits} - 1);
}

@for T,L in uint:"" ulong:l ulong:ll
bool __builtin_uadd$L_overflow($T a, $T b, $S $T *result) {
    *result = a + b;
    return a + b < a;
}

bool __builtin_usub$L_overflow($T a, $T b, $S $T *result) {
    *result = a - b;
    return a < b;
}

bool __builtin_umul$L_overflow($T a, $T b, $S $T *result) {
    *result = a * b;
    return __ir_umulhi(a, b) != 0;
}

// For mixed types, the exact result is a low and a high word in two's complement. The greatest
// products of two `ulong`s look negative, but their high word is never -1, so they fit no type.

ulong __hd_high_word(long x) { return x >> 63; }
ulong __hd_high_word(ulong x) { return 0; }

@for A in long ulong
@for B in long ulong
ulong2 __hd_exact_add($A a, $B b) {
    ulong low = (ulong)a + (ulong)b;
    return (ulong2)(low, __hd_high_word(a) + __hd_high_word(b) + (low < (ulong)a));
}

ulong2 __hd_exact_sub($A a, $B b) {
    ulong borrow = (ulong)a < (ulong)b;
    return (ulong2)((ulong)a - (ulong)b, __hd_high_word(a) - __hd_high_word(b) - borrow);
}

ulong2 __hd_exact_mul($A a, $B b) {
    ulong x = a, y = b;
    return (ulong2)(x * y, __ir_umulhi(x, y) - (__hd_high_word(a) & y) - (__hd_high_word(b) & x));
}

@for T,W in char:long short:long int:long long:long uchar:ulong ushort:ulong uint:ulong ulong:ulong
bool __hd_store_low_bits(ulong2 exact, $S $T *result) {
    $T kept = ($T)exact.x;
    *result = kept;
    return ((ulong)kept != exact.x) | (__hd_high_word(($W)kept) != exact.y);
}

bool __hd_store_low_bits(ulong2 exact, $S bool *result) {
    *result = exact.x & 1;
    return (exact.x > 1) | (exact.y != 0);
}

// Carries, for numbers of several words.

@for T,L in uchar:b ushort:s uint:"" ulong:l ulong:ll
$T __builtin_addc$L($T a, $T b, $T carry_in, $S $T *carry_out) {
    $T partial = a + b, sum = partial + carry_in;
    *carry_out = (partial < a) | (sum < partial);
    return sum;
}

$T __builtin_subc$L($T a, $T b, $T borrow_in, $S $T *borrow_out) {
    $T partial = a - b;
    *borrow_out = (a < b) | (partial < borrow_in);
    return partial - borrow_in;
}

// Memory and strings. Bytes compare without a sign.

void __builtin_bzero($S void *to, size_t size) { __builtin_memset(to, 0, size); }

@for A in readable
void __builtin_bcopy(const $A void *from, $S void *to, size_t size) {
    __builtin_memmove(to, from, size);
}

$S void *__builtin_mempcpy($S void *to, const $A void *from, size_t size) {
    return __builtin_memcpy(to, from, size) + size;
}

$A void *__builtin_memchr(const $A void *start, int byte, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (((const $A uchar *)start)[i] == (uchar)byte) return ($A void *)start + i;
    return 0;
}

size_t __hd_strlen(const $A char *text) {
    size_t length = 0;
    while (text[length]) length++;
    return length;
}

@for B in readable
@for F in memcmp bcmp
int __builtin_$F(const $A void *a, const $B void *b, size_t size) {
    for (size_t i = 0; i < size; i++) {
        int difference = ((const $A uchar *)a)[i] - ((const $B uchar *)b)[i];
        if (difference != 0) return difference;
    }
    return 0;
}

int __builtin_strncmp(const $A char *a, const $B char *b, size_t size) {
    for (size_t i = 0; i < size; i++) {
        int difference = (uchar)a[i] - (uchar)b[i];
        if (difference != 0 || a[i] == 0) return difference;
    }
    return 0;
}

int __builtin_strcmp(const $A char *a, const $B char *b) {
    return __builtin_strncmp(a, b, ULONG_MAX);
}

// Reductions of a vector's components.

@for N in vectors
@for T in integers
$T __builtin_reduce_add($T$N x) { return $(x$c)+*; }
$T __builtin_reduce_and($T$N x) { return $(x$c)&*; }
$T __builtin_reduce_or($T$N x) { return $(x$c)|*; }
$T __builtin_reduce_xor($T$N x) { return $(x$c)^*; }

$T __builtin_reduce_mul($T$N x) {
    $T product = 1;
    $(product *= x$c;)*
    return product;
}

@for F in min max
$T __builtin_reduce_$F($T$N x) {
    $T best = x.s0;
    $(best = $F(best, x$c);)*
    return best;
}

@for T in floats
$T __builtin_reduce_$F($T$N x) {
    $T best = x.s0;
    $(best = f$F(best, x$c);)*
    return best;
}
