// RUN: global=64 local=16
// The stores make one record and the loads another. The last load reads the first store.
kernel void bytes_of_words(global int *out, global int *words) {
    global int *own = words + 4 * get_global_id(0);
    global uchar *bytes = (global uchar *)own;
    own[1] = 100;
    int a = bytes[3];
    own[2] = 5;
    out[get_global_id(0)] = a + bytes[4];
}
