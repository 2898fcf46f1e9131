// Blelloch scan, for a power of two of work-items. Work-item i alone writes sums[i], so the
// exchange of the down-sweep reads before one barrier and writes after it.
#include "prefix.h"

// The largest power of two that divides i + 1.
#define LOW ((i + 1) & ~i)
#define UP(offset) (sums[i] == SPAN(i, min(LOW, offset)))
#define DOWN(offset) (sums[i] == (LOW > (offset) ? prefix[i + 1 - 2 * (offset)] : SPAN(i, LOW)))

kernel void blelloch(global const uint *flags, global uint *ranks, local uint *sums,
                     global const uint *prefix)
{
    uint i = get_local_id(0), n = get_local_size(0);
    REQUIRE_PREFIX(i);

    sums[i] = flags[i];
    for (uint offset = 1; offset < n; offset *= 2) {
        __barrier_invariant_2(UP(offset), i, i - offset);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (LOW > offset)
            sums[i] += sums[i - offset];
    }
    if (i == n - 1)
        sums[i] = 0;
    for (uint offset = n / 2; offset > 0; offset /= 2) {
        __barrier_invariant_2(DOWN(offset), i, i ^ offset);
        barrier(CLK_LOCAL_MEM_FENCE);
        uint sum = sums[i];
        if (LOW > offset)
            sum += sums[i ^ offset];
        else if (LOW == offset)
            sum = sums[i ^ offset];
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[i] = sum;
    }
    ranks[i] = sums[i];
    __assert(ranks[i] == prefix[i]);
}
