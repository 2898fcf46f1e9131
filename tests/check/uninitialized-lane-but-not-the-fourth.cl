// RUN: global=4 local=4
// FINDS: uninitialized: from private 'v'
kernel void k(global float3 *out, global float3 *copied) {
    local float3 tile[4];
    float3 v;  // HERE
    v.xy = 1.0f;
#ifndef FAULT
    v.z = 2.0f;
#endif
    out[get_global_id(0)] = fmax(v, 0.0f);  // HERE
    tile[get_local_id(0)] = 1.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t done = async_work_group_copy(copied, tile, 4, 0);
    wait_group_events(1, &done);
}
