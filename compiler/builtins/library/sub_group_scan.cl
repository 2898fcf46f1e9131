// The reductions and scans of sub-groups. All are Hillis and Steele's scan, in which each step doubles
// the number of values that a work-item has combined.

// These are for whole sub-groups. They read only from lower places, so the last, smaller sub-group
// needs no care.

@for O in add min max
@for T in scalars
$T __hd_scan_step_$O($T x, uint by) {
    $T sum = __hd_combine_$O(sub_group_shuffle_up(x, by), x);
    return __ir_select(get_sub_group_local_id() >= by, sum, x);
}

$T sub_group_scan_inclusive_$O($T x) {
    __ir_sub_group_barrier(0u);
    x = __hd_scan_step_$O(__hd_scan_step_$O(__hd_scan_step_$O(x, 1), 2), 4);
    if (get_max_sub_group_size() > 8) x = __hd_scan_step_$O(x, 8);
    if (get_max_sub_group_size() > 16) x = __hd_scan_step_$O(x, 16);
    return x;
}

$T sub_group_scan_exclusive_$O($T x) {
    $T before = sub_group_shuffle_up(sub_group_scan_inclusive_$O(x), 1);
    return __ir_select(get_sub_group_local_id() > 0, before, __hd_identity_$O(x));
}

$T sub_group_reduce_$O($T x) {
    return sub_group_shuffle(sub_group_scan_inclusive_$O(x), get_sub_group_size() - 1);
}

// The rest are for some `members`, given as bits, and must read from no other work-item. So each
// knows the place of the member that it reads from next, and doubles its reach by asking that one
// for its own.

// The highest of these places, or -1.
int __hd_last_of(uint members) { return 31 - (int)__ir_clz(members); }
int __hd_member_before(uint members) { return __hd_last_of(members & get_sub_group_lt_mask().x); }

// The active work-items of this one's cluster.
uint __hd_cluster(uint size) {
    return __hd_ballot(1) & UINT_MAX >> (32 - size) << (get_sub_group_local_id() & -size);
}

@for O,T in arithmetic
$T __hd_reach_step_$O($T x, private int *next) {
    uint from = __ir_select(*next >= 0, (uint)*next, get_sub_group_local_id());
    $T sum = __hd_combine_$O(sub_group_shuffle(x, from), x);
    x = __ir_select(*next >= 0, sum, x);
    *next = sub_group_shuffle(*next, from);
    return x;
}

// The inclusive scan. There are at `most` so many members.
$T __hd_scan_among_$O($T x, uint members, uint most) {
    int next = __hd_member_before(members);
    if (most > 1) x = __hd_reach_step_$O(x, &next);
    if (most > 2) x = __hd_reach_step_$O(x, &next);
    if (most > 4) x = __hd_reach_step_$O(x, &next);
    if (most > 8) x = __hd_reach_step_$O(x, &next);
    if (most > 16) x = __hd_reach_step_$O(x, &next);
    return x;
}

$T sub_group_non_uniform_scan_inclusive_$O($T x) {
    return __hd_scan_among_$O(x, __hd_ballot(1), get_max_sub_group_size());
}

$T sub_group_non_uniform_scan_exclusive_$O($T x) {
    int before = __hd_member_before(__hd_ballot(1));
    uint from = __ir_select(before >= 0, (uint)before, get_sub_group_local_id());
    $T sum = sub_group_shuffle(sub_group_non_uniform_scan_inclusive_$O(x), from);
    return __ir_select(before >= 0, sum, __hd_identity_$O(x));
}

$T sub_group_non_uniform_reduce_$O($T x) {
    uint last = __hd_last_of(__hd_ballot(1));
    return sub_group_shuffle(sub_group_non_uniform_scan_inclusive_$O(x), last);
}

$T sub_group_clustered_reduce_$O($T x, uint size) {
    size = __ir_umin(size, get_max_sub_group_size());
    uint members = __hd_cluster(size);
    return sub_group_shuffle(__hd_scan_among_$O(x, members, size), __hd_last_of(members));
}

// Truth values need only count votes. `V` is the vote that matters, and `R` tests how many there are.

@for O,V,R in and:!predicate:==0 or:predicate:!=0 xor:predicate:&1
int __hd_logical_$O(int predicate, uint members) {
    return __ir_popcount(__hd_ballot($V) & members) $R;
}

int sub_group_clustered_reduce_logical_$O(int predicate, uint size) {
    return __hd_logical_$O(predicate, __hd_cluster(__ir_umin(size, get_max_sub_group_size())));
}

int sub_group_non_uniform_reduce_logical_$O(int predicate) {
    return __hd_logical_$O(predicate, UINT_MAX);
}

@for F,M in inclusive:le exclusive:lt
int sub_group_non_uniform_scan_$F_logical_$O(int predicate) {
    return __hd_logical_$O(predicate, get_sub_group_$M_mask().x);
}
