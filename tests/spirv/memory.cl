// OPTIONS: -cl-std=CL2.0
// RUN: kernel=records global=16 local=8 in=bits
// RUN: kernel=pointers global=16 local=8
// RUN: kernel=sharing global=32 local=16
// RUN: kernel=indices global=24 offset=5 n=3
typedef struct __attribute__((packed)) { char tag; int value; } Packed;
typedef union { struct { char small; int large; } pair; ulong whole; } Overlay;
typedef struct { int count; float4 weights; short rest[3]; } Record;
typedef struct { int values[100]; } Large;

static Record bumped(Record record, int by) {
    record.count += by;
    record.rest[by & 1] = by;
    return record;
}

kernel void records(global int *out, global const ulong *in, Record record, Large large, int3 v) {
    int i = get_global_id(0), table[8] = {3, 1, 4, 1, 5, 9, 2, 6}, zeros[70] = {0};
    Overlay first = {.whole = in[i]}, second = first;
    Large copy = large;
    copy.values[i] = zeros[i];
    record.count += i;
    Record other = bumped(record, i);
    out += 16 * i;
    out[0] = other.count + record.count + other.rest[1] + as_int(other.weights.z);
    out[1] = second.whole >> 8;
    out[2] = table[i & 7] + large.values[i] + copy.values[i + 1] + copy.values[i] + v.z;
    ((global Packed *)(out + 3))->value = ((global const Packed *)in)[i].value;
    vstore3(vload3(i, (global const int *)in).zxy, 0, out + 5);
}

global int totals[4] = {1, 2, 3, 4};
global int *global third = &totals[2];
constant char words[2][4] = {"abc", "de"};

static int where(int *p) {
    return (to_global(p) != 0) + 2 * (to_local(p) != 0) + 4 * (to_private(p) != 0) + 8 * *p;
}

kernel void pointers(global int *out, local int *tile) {
    int i = get_global_id(0), own = i + 100;
    tile[get_local_id(0)] = -i;
    int *any = i % 3 == 0 ? (int *)&own : i % 3 == 1 ? (int *)(tile + get_local_id(0)) : (int *)third;
    out[2 * i] = where(any) + words[i & 1][1] + (third - totals);
    out[2 * i + 1] = get_fence((int *)tile) + 4 * get_fence((int *)out);
}

kernel void sharing(global int *out, global const int *in, global atomic_uint *counters) {
    local int tile[16], sum;
    local Record shared;
    int i = get_global_id(0), lid = get_local_id(0);
    if (lid == 0) sum = shared.count = 0;
    event_t copy = async_work_group_strided_copy(tile, in + get_group_id(0), 16, 2, 0);
    wait_group_events(1, &copy);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&sum, tile[15 - lid]);
    atomic_fetch_max(counters, in[i]);
    atomic_min(out + 1000, -in[i]);
    atomic_dec(out + 1001);
    atomic_cmpxchg(out + 2000 + i, in[i] < 32 ? out[2000 + i] : -1, 77);
    work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_device);
    out[i] = sum + shared.count + work_group_scan_exclusive_add(in[i]) + work_group_broadcast(in[i], 3);
    out[i + 100] = work_group_reduce_min((uint)-in[i]) + work_group_any(in[i] == 7);
}

kernel void indices(global long *out, global const int *in, int n) {
    int i = get_global_id(0);
    uint u = get_global_id(0) - 9;
    long sum = (int)(get_global_id(0) - 7) + (long)u + in[i + 1] + in[(uint)(2 * i)];
    switch (in[i] % 11) {
    case 0: case 5: sum += get_global_size(0); break;
    case 1: sum -= get_global_offset(0);
    case 3: sum *= in[i + n]; break;
    case 7: case 8: sum ^= get_work_dim() + get_global_linear_id(); break;
    case 10: return;
    }
    uint a = in[i] * 77777, b = in[i + 2] * 123456789, by = i & 3;
    out[i] = sum + (by ? a << by | b >> (32 - by) : a);
}
