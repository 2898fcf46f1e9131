// Speckle-reducing anisotropic diffusion on a column-major image, with tables of neighbours.
#define THREADS 256

__kernel void srad_coefficients(int rows, int count, __global int *row_north, __global int *row_south,
                                __global int *col_west, __global int *col_east, __global float *dn,
                                __global float *ds, __global float *dw, __global float *de,
                                float q0sqr, __global float *c, __global float *image)
{
    int i = get_group_id(0) * THREADS + get_local_id(0);
    int row = i % rows;
    int col = i / rows;
    if (i < count) {
        float centre = image[i];
        float north = image[row_north[row] + rows * col] - centre;
        float south = image[row_south[row] + rows * col] - centre;
        float west = image[row + rows * col_west[col]] - centre;
        float east = image[row + rows * col_east[col]] - centre;

        float g2 = (north * north + south * south + west * west + east * east) / (centre * centre);
        float laplacian = (north + south + west + east) / centre;
        float num = 0.5f * g2 - (1.0f / 16.0f) * laplacian * laplacian;
        float den = 1 + 0.25f * laplacian;
        float qsqr = num / (den * den);
        float diffusion = 1.0f / (1.0f + (qsqr - q0sqr) / (q0sqr * (1 + q0sqr)));
        if (diffusion < 0)
            diffusion = 0;
        else if (diffusion > 1)
            diffusion = 1;

        dn[i] = north;
        ds[i] = south;
        dw[i] = west;
        de[i] = east;
        c[i] = diffusion;
    }
}

__kernel void srad_update(float lambda, int rows, int count, __global int *row_south,
                          __global int *col_east, __global float *dn, __global float *ds,
                          __global float *dw, __global float *de, __global float *c,
                          __global float *image)
{
    int i = get_group_id(0) * THREADS + get_local_id(0);
    int row = i % rows;
    int col = i / rows;
    if (i < count) {
        float south = c[row_south[row] + rows * col];
        float east = c[row + rows * col_east[col]];
        float divergence = c[i] * dn[i] + south * ds[i] + c[i] * dw[i] + east * de[i];
        image[i] = image[i] + 0.25f * lambda * divergence;
    }
}
