// Atomic functions. All are sequentially consistent, whatever order and scope they are given.

// Those of OpenCL C 1.x, in both spellings.

@for A in atomic atom
@for S in shared
@for T in int uint long ulong
@for F,O in add:add sub:sub and:and or:or xor:xor xchg:exchange
$T $A_$F(volatile $S $T *p, $T value) { return __ir_atomic_$O(p, value); }

@for F in min max
$T $A_$F(volatile $S $T *p, $T value) { return __ir_atomic_${T.s}$F(p, value); }

$T $A_inc(volatile $S $T *p) { return __ir_atomic_add(p, ($T)1); }
$T $A_dec(volatile $S $T *p) { return __ir_atomic_sub(p, ($T)1); }

$T $A_cmpxchg(volatile $S $T *p, $T expected, $T value) {
    return __ir_atomic_cmpxchg(p, expected, value);
}

float $A_xchg(volatile $S float *p, float value) {
    return as_float(__ir_atomic_exchange((volatile $S int *)p, as_int(value)));
}

// Those of C11. The order and the scope are for check mode and the verifier, which take the first of
// each that is stated.

@for F in add sub and or xor
$T atomic_fetch_$F(volatile $S atomic_$T *p, $T value) {
    __ir_scope(memory_scope_device);
    return __ir_atomic_$F((volatile $S $T *)p, value);
}

@for F in min max
$T atomic_fetch_$F(volatile $S atomic_$T *p, $T value) {
    __ir_scope(memory_scope_device);
    return __ir_atomic_${T.s}$F((volatile $S $T *)p, value);
}

@for F,O,G in add:add:+ sub:add:- min:min:+ max:max:+
@for R in reals
$R atomic_fetch_$F(volatile $S atomic_$R *p, $R value) {
    __ir_scope(memory_scope_device);
    return __ir_atomic_f$O((volatile $S $R *)p, $Gvalue);
}

@set atomic_integers = int uint long ulong
@set atomic_numbers = atomic_integers reals
@set atomic_logic = and:atomic_integers or:atomic_integers xor:atomic_integers

@for F,R in add:atomic_numbers sub:atomic_numbers min:atomic_numbers max:atomic_numbers atomic_logic
$R atomic_fetch_$F_explicit(volatile $S atomic_$R *p, $R value, memory_order order) {
    __ir_order(order);
    return atomic_fetch_$F(p, value);
}

$R atomic_fetch_$F_explicit(volatile $S atomic_$R *p, $R value, memory_order order,
                            memory_scope scope) {
    __ir_order(order);
    __ir_scope(scope);
    return atomic_fetch_$F(p, value);
}

// An `atomic_uintptr_t` moves by a `ptrdiff_t`.
@for F in add sub
ulong atomic_fetch_$F(volatile $S atomic_ulong *p, long value) {
    return atomic_fetch_$F(p, (ulong)value);
}

ulong atomic_fetch_$F_explicit(volatile $S atomic_ulong *p, long value, memory_order order) {
    __ir_order(order);
    return atomic_fetch_$F(p, (ulong)value);
}

ulong atomic_fetch_$F_explicit(volatile $S atomic_ulong *p, long value, memory_order order,
                               memory_scope scope) {
    __ir_order(order);
    __ir_scope(scope);
    return atomic_fetch_$F(p, (ulong)value);
}

@for T in int uint long ulong reals
void atomic_init(volatile $S atomic_$T *p, $T value) { *(volatile $S $T *)p = value; }
void atomic_store(volatile $S atomic_$T *p, $T value) { atomic_exchange(p, value); }

$T atomic_load(volatile $S atomic_$T *p) {
    __ir_scope(memory_scope_device);
    return as_$T(__ir_atomic_load((volatile $S ${T.signed} *)p));
}

$T atomic_exchange(volatile $S atomic_$T *p, $T value) {
    __ir_scope(memory_scope_device);
    return as_$T(__ir_atomic_exchange((volatile $S ${T.signed} *)p, as_${T.signed}(value)));
}

void atomic_store_explicit(volatile $S atomic_$T *p, $T value, memory_order order) {
    __ir_order(order);
    atomic_exchange(p, value);
}

void atomic_store_explicit(volatile $S atomic_$T *p, $T value, memory_order order,
                           memory_scope scope) {
    __ir_order(order);
    __ir_scope(scope);
    atomic_exchange(p, value);
}

$T atomic_load_explicit(volatile $S atomic_$T *p, memory_order order) {
    __ir_order(order);
    return atomic_load(p);
}

$T atomic_load_explicit(volatile $S atomic_$T *p, memory_order order, memory_scope scope) {
    __ir_order(order);
    __ir_scope(scope);
    return atomic_load(p);
}

$T atomic_exchange_explicit(volatile $S atomic_$T *p, $T value, memory_order order) {
    __ir_order(order);
    return atomic_exchange(p, value);
}

$T atomic_exchange_explicit(volatile $S atomic_$T *p, $T value, memory_order order,
                            memory_scope scope) {
    __ir_order(order);
    __ir_scope(scope);
    return atomic_exchange(p, value);
}

@for F in atomic_compare_exchange_strong atomic_compare_exchange_weak
@for E in writable
bool $F(volatile $S atomic_$T *p, $E $T *expected, $T value) {
    __ir_scope(memory_scope_device);
    ${T.signed} wanted = as_${T.signed}(*expected);
    ${T.signed} found =
        __ir_atomic_cmpxchg((volatile $S ${T.signed} *)p, wanted, as_${T.signed}(value));
    if (found != wanted) *expected = as_$T(found);
    return found == wanted;
}

bool $F_explicit(volatile $S atomic_$T *p, $E $T *expected, $T value, memory_order success,
                 memory_order failure) {
    __ir_order(success);
    return $F(p, expected, value);
}

bool $F_explicit(volatile $S atomic_$T *p, $E $T *expected, $T value, memory_order success,
                 memory_order failure, memory_scope scope) {
    __ir_order(success);
    __ir_scope(scope);
    return $F(p, expected, value);
}

bool atomic_flag_test_and_set(volatile $S atomic_flag *p) {
    __ir_scope(memory_scope_device);
    return __ir_atomic_exchange((volatile $S int *)p, 1) != 0;
}

bool atomic_flag_test_and_set_explicit(volatile $S atomic_flag *p, memory_order order) {
    __ir_order(order);
    return atomic_flag_test_and_set(p);
}

bool atomic_flag_test_and_set_explicit(volatile $S atomic_flag *p, memory_order order,
                                       memory_scope scope) {
    __ir_order(order);
    __ir_scope(scope);
    return atomic_flag_test_and_set(p);
}

void atomic_flag_clear(volatile $S atomic_flag *p) {
    __ir_scope(memory_scope_device);
    __ir_atomic_exchange((volatile $S int *)p, 0);
}

void atomic_flag_clear_explicit(volatile $S atomic_flag *p, memory_order order) {
    __ir_order(order);
    atomic_flag_clear(p);
}

void atomic_flag_clear_explicit(volatile $S atomic_flag *p, memory_order order,
                                memory_scope scope) {
    __ir_order(order);
    __ir_scope(scope);
    atomic_flag_clear(p);
}
