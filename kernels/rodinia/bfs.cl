// Breadth-first search, one level for each pair of launches.
typedef struct {
    int first_edge;
    int edges;
} Node;

__kernel void expand(const __global Node *nodes, const __global int *edges, __global char *frontier,
                     __global char *reached, __global char *visited, __global int *cost,
                     const int count)
{
    int tid = get_global_id(0);
    if (tid < count && frontier[tid]) {
        frontier[tid] = false;
        for (int i = nodes[tid].first_edge; i < nodes[tid].first_edge + nodes[tid].edges; i++) {
            int id = edges[i];
            if (!visited[id]) {
                cost[id] = cost[tid] + 1;
                reached[id] = true;
            }
        }
    }
}

__kernel void advance(__global char *frontier, __global char *reached, __global char *visited,
                      __global char *changed, const int count)
{
    int tid = get_global_id(0);
    if (tid < count && reached[tid]) {
        frontier[tid] = true;
        visited[tid] = true;
        *changed = true;
        reached[tid] = false;
    }
}
