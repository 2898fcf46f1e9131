// RUN: global=8 local=8
// FINDS: data-race: write-write race on local 'unread'
// An optimizer would drop the variable.
kernel void k(global int *out) {
    local int unread;
    int l = get_local_id(0);
#ifdef FAULT
    unread = l;  // HERE
#else
    if (l == 1) unread = l;
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l == 0) unread = 0;
}
