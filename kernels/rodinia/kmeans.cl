// The assignment step of k-means, after turning the points into one array per feature.
__kernel void swap_layout(__global float *points, __global float *features, int npoints,
                          int nfeatures)
{
    unsigned int tid = get_global_id(0);
    if (tid < npoints) {
        for (int i = 0; i < nfeatures; i++)
            features[i * npoints + tid] = points[tid * nfeatures + i];
    }
}

__kernel void assign(__global float *features, __global float *clusters, __global int *membership,
                     int npoints, int nclusters, int nfeatures)
{
    unsigned int point = get_global_id(0);
    int index = 0;
    if (point < npoints) {
        float min_dist = FLT_MAX;
        for (int i = 0; i < nclusters; i++) {
            float dist = 0;
            for (int l = 0; l < nfeatures; l++) {
                dist += (features[l * npoints + point] - clusters[i * nfeatures + l])
                      * (features[l * npoints + point] - clusters[i * nfeatures + l]);
            }
            if (dist < min_dist) {
                min_dist = dist;
                index = i;
            }
        }
        membership[point] = index;
    }
}
