// Kogge-Stone scan. After each round, sums[i] covers twice as many flags.
#include "prefix.h"

#define COVERS(count) (sums[i] == prefix[i + 1] - (i >= (count) ? prefix[i + 1 - (count)] : 0))

kernel void kogge_stone(global const uint *flags, global uint *ranks, local uint *sums,
                        global const uint *prefix)
{
    uint i = get_local_id(0), n = get_local_size(0);
    REQUIRE_PREFIX(i);

    sums[i] = flags[i];
    for (uint offset = 1; offset < n; offset *= 2) {
        __barrier_invariant_2(COVERS(offset), i, i - offset);
        barrier(CLK_LOCAL_MEM_FENCE);
        uint sum = sums[i];
        if (i >= offset)
            sum += sums[i - offset];
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[i] = sum;
    }
    ranks[i] = sums[i] - flags[i];
    __assert(ranks[i] == prefix[i]);
}
