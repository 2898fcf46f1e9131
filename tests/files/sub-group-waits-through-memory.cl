// RUN: global=32 local=32 kernel=through_array
// RUN: global=32 local=32 kernel=through_address
// RUN: global=32 local=32 kernel=through_trips
// OPTIONS: -cl-std=CL3.0
// The first sub-group waits for the others, and the flag reaches its test by a detour.
#define WAITS(name, ...)                                    \
    kernel void name(global int *out) {                     \
        local atomic_int flag;                              \
        if (get_local_id(0) == 0) atomic_store(&flag, 0);   \
        barrier(CLK_LOCAL_MEM_FENCE);                       \
        if (get_sub_group_id() == 0) {                      \
            int last[4] = {0, 0, 0, 0};                     \
            __VA_ARGS__                                     \
        } else                                              \
            atomic_store(&flag, 1);                         \
        out[get_global_id(0)] = -1;                         \
    }

WAITS(through_array, uint t = 0; do last[t++ & 3] = atomic_load(&flag); while (last[t & 3] == 0);)
WAITS(through_address, while (last[1] == 0) last[atomic_load(&flag) & 1] = 1;)
WAITS(through_trips, while (last[3] == 0) {
    last[3] = last[2], last[2] = last[1], last[1] = last[0], last[0] = atomic_load(&flag);
})
