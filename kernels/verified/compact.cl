// Stream compaction: each kept item goes to the place that a scan of the flags gave it.
#include "prefix.h"

kernel void compact(global const float *in, global const uint *flags, global const uint *sums,
                    global float *out, local uint *ranks)
{
    uint i = get_local_id(0);
    __requires(flags[i] <= 1 && sums[i] <= i);
    __requires(ORDERED(sums, i));

    ranks[i] = sums[i];
    __barrier_invariant_binary_1(__implies(flags[i] && flags[OTHER], ranks[i] != ranks[OTHER]), i, OTHER);
    barrier(CLK_LOCAL_MEM_FENCE);

    if (flags[i])
        out[ranks[i]] = in[i];
}
