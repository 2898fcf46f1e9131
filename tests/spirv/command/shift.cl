kernel void shift(global int *data) {
    local int tile[64];
    size_t i = get_local_id(0);
    tile[i] = data[get_global_id(0)];
    data[get_global_id(0)] = tile[63 - i];
}
