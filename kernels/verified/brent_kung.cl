// Brent-Kung scan, for a power of two of work-items. Work-item i alone writes sums[i].
#include "prefix.h"

// The largest power of two that divides i + 1.
#define LOW ((i + 1) & ~i)
#define UP(offset) (sums[i] == SPAN(i, min(LOW, offset)))
#define DOWN(offset) (sums[i] == (LOW > (offset) ? prefix[i + 1] : SPAN(i, LOW)))

kernel void brent_kung(global const uint *flags, global uint *ranks, local uint *sums,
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
    for (uint offset = n / 2; offset > 0; offset /= 2) {
        __barrier_invariant_2(DOWN(offset), i, i - offset);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (LOW == offset && i >= offset)
            sums[i] += sums[i - offset];
    }
    ranks[i] = sums[i] - flags[i];
    __assert(ranks[i] == prefix[i]);
}
