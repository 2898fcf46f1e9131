// Relational functions and shuffles. True is 1 in a scalar and -1 in a vector's component.

@for T in floats
@for N in vectors
@set orders = isgreater:> isgreaterequal:>= isless:< islessequal:<=
@for F,O in isequal:== isnotequal:!= orders
int $F($T x, $T y) { return x $O y; }
${T.signed}$N $F($T$N x, $T$N y) { return x $O y; }

int islessgreater($T x, $T y) { return x < y || x > y; }
int isordered($T x, $T y) { return x == x && y == y; }
int isunordered($T x, $T y) { return x != x || y != y; }

@for F in islessgreater isordered isunordered
${T.signed}$N $F($T$N x, $T$N y) { return (${T.signed}$N)($((${T.signed})-$F(x$c, y$c)),*); }

int isnan($T x) { return x != x; }
int isinf($T x) { return fabs(x) == INFINITY; }
int isfinite($T x) { return fabs(x) < INFINITY; }
int isnormal($T x) { return isfinite(x) & (fabs(x) >= ${T.tiny}); }
int signbit($T x) { return as_${T.signed}(x) < 0; }

@for F in isnan isinf isfinite isnormal signbit
${T.signed}$N $F($T$N x) { return (${T.signed}$N)($((${T.signed})-$F(x$c)),*); }

@for T in signed
@for N in widths
int any($T$N x) { return ($(x$c)|*) < 0; }
int all($T$N x) { return ($(x$c)&*) < 0; }

@for T in integers
$T bitselect($T a, $T b, $T c) { return a ^ ((a ^ b) & c); }

@for T in floats
$T bitselect($T a, $T b, $T c) {
    ${T.unsigned} first = as_${T.unsigned}(a), second = as_${T.unsigned}(b);
    return as_$T((${T.unsigned})(first ^ ((first ^ second) & as_${T.unsigned}(c))));
}

@for T in scalars
@for N in vectors
$T$N bitselect($T$N a, $T$N b, $T$N c);

$T select($T a, $T b, ${T.signed} c) { return __ir_select(c != 0, b, a); }
$T select($T a, $T b, ${T.unsigned} c) { return __ir_select(c != 0, b, a); }

$T$N select($T$N a, $T$N b, ${T.signed}$N c) {
    return ($T$N)($(__ir_select(c$c < 0, b$c, a$c)),*);
}

$T$N select($T$N a, $T$N b, ${T.unsigned}$N c) {
    return ($T$N)($(__ir_select((${T.signed})c$c < 0, b$c, a$c)),*);
}

@for M in 2 4 8 16
@for N in 2 4 8 16
$T$N shuffle($T$M x, ${T.unsigned}$N mask) {
    private $T *elements = (private $T *)&x;
    return ($T$N)($(elements[(uint)mask$c & ($M - 1)]),*);
}

$T$N shuffle2($T$M x, $T$M y, ${T.unsigned}$N mask) {
    $T$M both[2] = {x, y};
    private $T *elements = (private $T *)both;
    return ($T$N)($(elements[(uint)mask$c & (2 * $M - 1)]),*);
}
