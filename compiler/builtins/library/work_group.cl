// Work-group collective functions.

@for T in int uint long ulong floats
$T work_group_broadcast($T x, size_t id) {
    local $T chosen;
    if (get_local_linear_id() == id) chosen = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    x = chosen;
    barrier(CLK_LOCAL_MEM_FENCE);
    return x;
}

$T work_group_broadcast($T x, size_t id_x, size_t id_y) {
    return work_group_broadcast(x, id_y * get_local_size(0) + id_x);
}

$T work_group_broadcast($T x, size_t id_x, size_t id_y, size_t id_z) {
    return work_group_broadcast(x, id_x, id_z * get_local_size(1) + id_y);
}

// `W` is the predicate that settles the vote.
@for F,W in any:1 all:0
int work_group_$F(int predicate) {
    local int result;
    if (get_local_linear_id() == 0) result = !$W;
    barrier(CLK_LOCAL_MEM_FENCE);
    if ((predicate != 0) == $W) result = $W;
    barrier(CLK_LOCAL_MEM_FENCE);
    predicate = result;
    barrier(CLK_LOCAL_MEM_FENCE);
    return predicate;
}

// The operations of reductions and scans, for work-groups and sub-groups.

@for T in scalars
@for O,C in add:+ mul:*
$T __hd_combine_$O($T x, $T y) { return x $C y; }

@for T in integers
@for O,C in and:& or:| xor:^
$T __hd_combine_$O($T x, $T y) { return x $C y; }

@for O in min max
$T __hd_combine_$O($T x, $T y) { return __ir_${T.s}$O(x, y); }

@for T in floats
$T __hd_combine_$O($T x, $T y) { return f$O(x, y); }

@with float  min=-INFINITY max=INFINITY
@with double min=-INFINITY max=INFINITY
@with half   min=-INFINITY max=INFINITY

@for T in scalars
$T __hd_identity_min($T like) { return ($T)${T.max}; }
$T __hd_identity_max($T like) { return ($T)${T.min}; }

@for O,I in add:0 mul:1 and:-1 or:0 xor:0
$T __hd_identity_$O($T like) { return ($T)$I; }

// Returns the exclusive scan, and stores the reduction. The first work-item does the sums in order,
// for 512 work-items at a time, which bounds the local memory whatever the size of the group.
@for O,T in arithmetic
$T __hd_scan_$O($T x, private $T *total) {
    local $T values[512];
    local $T carry;
    uint id = get_local_linear_id(), size = __hd_group_size();
    $T before = __hd_identity_$O(x);
    if (id == 0) carry = before;
    for (uint first = 0; first < size; first += 512) {
        uint count = __ir_umin(size - first, 512u), place = id - first;
        if (place < count) values[place] = x;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id == 0) {
            $T sum = carry;
            for (uint i = 0; i < count; i++) {
                $T value = values[i];
                values[i] = sum;
                sum = __hd_combine_$O(sum, value);
            }
            carry = sum;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (place < count) before = values[place];
        *total = carry;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return before;
}

// SPIR-V has every operation, also on narrow integers and on truth values.

$T __hd_work_group_reduce_$O($T x) {
    $T total;
    __hd_scan_$O(x, &total);
    return total;
}

$T __hd_work_group_scan_exclusive_$O($T x) {
    $T total;
    return __hd_scan_$O(x, &total);
}

$T __hd_work_group_scan_inclusive_$O($T x) {
    return __hd_combine_$O(__hd_work_group_scan_exclusive_$O(x), x);
}

@for F in reduce scan_inclusive scan_exclusive
@for O in and or xor
int __hd_work_group_$F_logical_$O(int truth) { return __hd_work_group_$F_$O(truth) & 1; }

// OpenCL C has fewer, and promotes a narrow integer to `int`.
@for O in add min max
@for T in int uint long ulong floats
$T work_group_$F_$O($T x) { return __hd_work_group_$F_$O(x); }
