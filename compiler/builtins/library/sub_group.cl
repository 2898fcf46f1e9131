// Sub-groups, which are 8, 16 or 32 SIMD lanes. A function that the whole sub-group must reach starts
// with a barrier that fences nothing: it costs nothing, and check mode sees who is missing.

uint get_max_sub_group_size(void) { return __ir_query_sub_group_size(0); }
uint get_sub_group_id(void) { return __ir_query_sub_group_id(0); }

uint get_sub_group_local_id(void) {
    return get_local_linear_id() & (__ir_query_sub_group_size(0) - 1);
}

uint __hd_sub_groups_in(size_t items) {
    return (items + __ir_query_sub_group_size(0) - 1) / __ir_query_sub_group_size(0);
}

uint get_num_sub_groups(void) { return __hd_sub_groups_in(__hd_group_size()); }

uint get_enqueued_num_sub_groups(void) {
    size_t plane = __ir_query_enqueued_local_size(0) * __ir_query_enqueued_local_size(1);
    return __hd_sub_groups_in(plane * __ir_query_enqueued_local_size(2));
}

uint get_sub_group_size(void) {
    uint size = __hd_group_size(), full = get_max_sub_group_size();
    return __ir_select(size % full == 0, full, __ir_umin(size - full * get_sub_group_id(), full));
}

void sub_group_barrier(cl_mem_fence_flags flags) { __ir_sub_group_barrier((uint)flags); }

void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    if (__hd_spans_groups(scope)) mem_fence(flags);
    __ir_scope(scope);
    __ir_sub_group_barrier((uint)flags);
}

// Votes.

// A bit for each place in a full sub-group.
uint __hd_places(void) { return UINT_MAX >> (32 - get_max_sub_group_size()); }
uint __hd_ballot(int predicate) { return __ir_sub_group_ballot(predicate); }
uint __hd_first_active(void) { return __ir_ctz(__hd_ballot(1)); }

int sub_group_elect(void) { return get_sub_group_local_id() == __hd_first_active(); }
int sub_group_non_uniform_any(int predicate) { return __hd_ballot(predicate) != 0; }
int sub_group_non_uniform_all(int predicate) { return __hd_ballot(!predicate) == 0; }

@for F in any all
int sub_group_$F(int predicate) {
    __ir_sub_group_barrier(0u);
    return sub_group_non_uniform_$F(predicate);
}

uint4 sub_group_ballot(int predicate) { return (uint4)(__hd_ballot(predicate), 0, 0, 0); }
int sub_group_inverse_ballot(uint4 bits) { return bits.x >> get_sub_group_local_id() & 1; }
uint sub_group_ballot_bit_count(uint4 bits) { return __ir_popcount(bits.x & __hd_places()); }
uint sub_group_ballot_find_lsb(uint4 bits) { return __ir_ctz(bits.x & __hd_places()); }
uint sub_group_ballot_find_msb(uint4 bits) { return 31 - __ir_clz(bits.x & __hd_places()); }

int sub_group_ballot_bit_extract(uint4 bits, uint index) {
    uint2 pair = index & 64 ? bits.hi : bits.lo;
    return (index & 32 ? pair.y : pair.x) >> index & 1;
}

@for F,M in inclusive:le exclusive:lt
uint sub_group_ballot_$F_scan(uint4 bits) {
    return __ir_popcount(bits.x & get_sub_group_$M_mask().x);
}

// `B` holds the bits of the first work-item's mask, and `S` is what to subtract from it once shifted.
@for M,B,S in eq:1:0 ge:~0:0 gt:~1:0 le:2:1 lt:1:1
uint4 get_sub_group_$M_mask(void) {
    return (uint4)((($Bu << get_sub_group_local_id()) - $S) & __hd_places(), 0, 0, 0);
}

// Exchanges.

@for T in char uchar short ushort int uint
$T sub_group_shuffle($T x, uint place) { return __ir_sub_group_shuffle((uint)x, place); }

@for T in long ulong
$T sub_group_shuffle($T x, uint place) {
    uint high = __ir_sub_group_shuffle((uint)(x >> 32), place);
    return (ulong)high << 32 | __ir_sub_group_shuffle((uint)x, place);
}

@for T in floats
$T sub_group_shuffle($T x, uint place) {
    return as_$T(sub_group_shuffle(as_${T.unsigned}(x), place));
}

@for T in scalars
@for F,O in xor:^ up:- down:+
$T sub_group_shuffle_$F($T x, uint by) {
    return sub_group_shuffle(x, get_sub_group_local_id() $O by);
}

$T sub_group_rotate($T x, int by) { return sub_group_shuffle_down(x, (uint)by); }

$T sub_group_clustered_rotate($T x, int by, uint cluster) {
    uint own = get_sub_group_local_id();
    return sub_group_shuffle(x, (own & -cluster) + ((own + by) & (cluster - 1)));
}

$T sub_group_non_uniform_broadcast($T x, uint place) { return sub_group_shuffle(x, place); }
$T sub_group_broadcast_first($T x) { return sub_group_shuffle(x, __hd_first_active()); }

$T sub_group_broadcast($T x, uint place) {
    __ir_sub_group_barrier(0u);
    return sub_group_shuffle(x, place);
}

int sub_group_non_uniform_all_equal($T x) {
    return sub_group_non_uniform_all(x == sub_group_broadcast_first(x));
}

@for N in vectors
@for F in broadcast non_uniform_broadcast
$T$N sub_group_$F($T$N x, uint place);
