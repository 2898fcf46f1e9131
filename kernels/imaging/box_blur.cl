// The mean of the RGBA pixels within a radius that lie inside the image.
__kernel void box_blur(__global const uchar4 *in, __global uchar4 *out, int width, int height,
                       int radius)
{
    int x = get_global_id(0);
    int y = get_global_id(1);

    float4 sum = (float4)(0.0f);
    int count = 0;
    for (int j = y - radius; j <= y + radius; j++) {
        for (int i = x - radius; i <= x + radius; i++) {
            if (i >= 0 && i < width && j >= 0 && j < height) {
                sum += convert_float4(in[j * width + i]);
                count++;
            }
        }
    }
    out[y * width + x] = convert_uchar4_sat_rte(sum / (float)count);
}
