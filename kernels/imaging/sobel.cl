// Edge strength of a grey image; the border is black.
__kernel void sobel(__global const uchar *in, __global uchar *out, int width, int height)
{
    int x = get_global_id(0);
    int y = get_global_id(1);
    int i = y * width + x;
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) {
        out[i] = 0;
        return;
    }
    int gx = in[i - width + 1] + 2 * in[i + 1] + in[i + width + 1]
           - in[i - width - 1] - 2 * in[i - 1] - in[i + width - 1];
    int gy = in[i + width - 1] + 2 * in[i + width] + in[i + width + 1]
           - in[i - width - 1] - 2 * in[i - width] - in[i - width + 1];
    out[i] = convert_uchar_sat(sqrt((float)(gx * gx + gy * gy)));
}
