// The distance from each record to a query point.
typedef struct {
    float lat;
    float lng;
} LatLong;

__kernel void nearest_neighbor(__global LatLong *locations, __global float *distances,
                               const int records, const float lat, const float lng)
{
    int id = get_global_id(0);
    if (id < records) {
        __global LatLong *here = locations + id;
        __global float *dist = distances + id;
        *dist = sqrt((lat - here->lat) * (lat - here->lat) + (lng - here->lng) * (lng - here->lng));
    }
}
