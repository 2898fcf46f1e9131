// Vector loads and stores, their half forms, and asynchronous copies.

@for T in scalars
@for N in vectors
@for S in readable
$T$N vload$N(size_t offset, const $S $T *p) {
    p += offset * $N;
    return ($T$N)($(p[$i]),*);
}

@for S in writable
void vstore$N($T$N data, size_t offset, $S $T *p) {
    p += offset * $N;
    $(p[$i] = data$c;)*
}

// `W` is the distance between vectors, which differs only in the aligned forms of width 3.
@set packed_halves = "":"":1 "":2:2 "":3:3 "":4:4 "":8:8 "":16:16
@for A,N,W in packed_halves a:"":1 a:2:2 a:3:4 a:4:4 a:8:8 a:16:16
@for S in readable
float$N vload$A_half$N(size_t offset, const $S half *p) {
    const $S ushort *bits = (const $S ushort *)p + offset * $W;
    return (float$N)($(__ir_fromhalf(bits[$i])),*);
}

@for T in reals
@for R in roundings
@for S in writable
void vstore$A_half$N$R($T$N data, size_t offset, $S half *p) {
    $S ushort *bits = ($S ushort *)p + offset * $W;
    $(bits[$i] = __hd_half_bits$R(data$c);)*
}

// The work-items share a copy, and waiting for it is a barrier. `D` and `S` are the strides.
@for T in scalars
@for N in widths
@for A,B,D,S in local:global:1:stride global:local:stride:1
event_t async_work_group_strided_copy($A $T$N *to, const $B $T$N *from, size_t count,
                                      size_t stride, event_t event) {
    for (size_t i = get_local_linear_id(); i < count; i += __hd_group_size())
        (($A $T${N.padded} *)to)[i * $D] = ((const $B $T${N.padded} *)from)[i * $S];
    return event;
}

event_t async_work_group_copy($A $T$N *to, const $B $T$N *from, size_t count, event_t event) {
    for (size_t i = get_local_linear_id(); i < count; i += __hd_group_size())
        (($A $T${N.padded} *)to)[i] = ((const $B $T${N.padded} *)from)[i];
    return event;
}

@for S in private generic
void wait_group_events(int count, $S event_t *events) {
    __ir_barrier((uint)(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE));
}

// The processor's own prefetcher does better than a hint from each work-item.
void prefetch(const global $T$N *p, size_t count) {}
