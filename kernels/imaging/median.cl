// The median of each 3 by 3 window, by a partial sort of a private array.
__kernel void median(__global const uchar *in, __global uchar *out, int width, int height)
{
    int x = get_global_id(0);
    int y = get_global_id(1);

    uchar window[9];
    int n = 0;
    for (int dy = -1; dy <= 1; dy++) {
        for (int dx = -1; dx <= 1; dx++)
            window[n++] = in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
    }
    for (int i = 0; i < 5; i++) {
        for (int j = i + 1; j < 9; j++) {
            if (window[j] < window[i]) {
                uchar smaller = window[j];
                window[j] = window[i];
                window[i] = smaller;
            }
        }
    }
    out[y * width + x] = window[4];
}
