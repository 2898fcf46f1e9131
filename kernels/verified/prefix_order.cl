// A lemma, by induction on `j`: exclusive prefix sums are ordered as compaction needs.
#include "prefix.h"

kernel void prefix_order(global const uint *flags, global const uint *prefix)
{
    uint i = get_local_id(0), n = get_local_size(0);
    REQUIRE_PREFIX(i);

    for (uint j = 0;
         __invariant(j <= n && prefix[j] <= j),
         __invariant(__implies(i < j, prefix[i + 1] <= prefix[j])),
         __invariant(__implies(i < OTHER && OTHER < j, prefix[i + 1] <= prefix[OTHER])),
         __invariant(__implies(i < j, prefix[i] <= i)),
         j < n; j++) {
        __barrier_invariant_1(flags[i] <= 1 && prefix[i + 1] == prefix[i] + flags[i], j);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    __assert(ORDERED(prefix, i));
    __assert(prefix[i] <= i);
}
