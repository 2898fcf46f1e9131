// What the verified kernels share. One work-group scans one flag for each work-item.
//
// `prefix` is a ghost argument, which only annotations read: prefix[i] is the sum of the flags
// before i. Every input has such an array, so requiring it excludes none. The host may pass NULL.

#define OTHER ((uint)__other_int(get_local_id(0)))

#define REQUIRE_PREFIX(i)       \
    __requires(flags[i] <= 1);  \
    __requires(prefix[0] == 0); \
    __requires(prefix[(i) + 1] == prefix[i] + flags[i])

// The sum of the `count` flags that end with flag `i`.
#define SPAN(i, count) (prefix[(i) + 1] - prefix[(i) + 1 - (count)])

// What compaction needs of the exclusive sums in `ranks`, for work-item `i` and any other.
#define ORDERED(ranks, i) __implies(i < OTHER, ranks[i] + flags[i] <= ranks[OTHER])

// Leaves out the proof of a scan's result, which its freedom from races does not need.
#ifdef RACES_ONLY
#define __barrier_invariant_2(...)
#define __assert(...)
#endif
