// Times four kernels under a checker, from the first enqueue to the end, so with the compilation
// that a first launch brings.
//
//     cc -O2 benches/check.c -o target/check -lOpenCL
//     heddle check --same-value -- target/check
//     oclgrind --data-races --uninitialized target/check
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { N = 1 << 20 };

static const char *source =
    "kernel void add(global float *c, global const float *a, global const float *b) {\n"
    "    size_t i = get_global_id(0);\n"
    "    c[i] = a[i] + b[i];\n"
    "}\n"
    "kernel void product(global float *c, global const float *a, global const float *b) {\n"
    "    local float left[16][16], right[16][16];\n"
    "    int x = get_local_id(0), y = get_local_id(1), n = get_global_size(0);\n"
    "    int column = get_global_id(0), row = get_global_id(1);\n"
    "    float sum = 0;\n"
    "    for (int t = 0; t < n; t += 16) {\n"
    "        left[y][x] = a[row * n + t + x];\n"
    "        right[y][x] = b[(t + y) * n + column];\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    }\n"
    "    c[row * n + column] = sum;\n"
    "}\n"
    "kernel void reduce(global float *c, global const float *a, global const float *b) {\n"
    "    local float sums[256];\n"
    "    int l = get_local_id(0);\n"
    "    sums[l] = a[get_global_id(0)];\n"
    "    for (int s = 128; s > 0; s /= 2) {\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "        if (l < s) sums[l] += sums[l + s];\n"
    "    }\n"
    "    if (l == 0) c[get_group_id(0)] = sums[0];\n"
    "}\n"
    "#ifdef cl_khr_subgroups\n"
    "kernel void sub_group_sum(global float *c, global const float *a, global const float *b) {\n"
    "    c[get_global_id(0)] = sub_group_reduce_add(a[get_global_id(0)]) / get_sub_group_size();\n"
    "}\n"
    "#endif\n";

static const struct {
    const char *name;
    cl_uint dims;
    size_t global[2], local[2];
    // With inputs of all ones, so many results have this value.
    size_t results;
    float value;
} launches[] = {
    {"add", 1, {N}, {256}, N, 2},
    {"product", 2, {128, 128}, {16, 16}, 128 * 128, 128},
    {"reduce", 1, {1 << 18}, {256}, 1 << 10, 256},
    {"sub_group_sum", 1, {1 << 18}, {256}, 1 << 18, 1},
};

static void require(int holds, const char *step) {
    if (holds) return;
    fprintf(stderr, "%s failed\n", step);
    exit(1);
}

static double milliseconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

int main(void) {
    static float ones[N], results[N];
    for (int i = 0; i < N; i++) ones[i] = 1;
    cl_platform_id platform;
    cl_device_id device;
    require(!clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    require(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    require(!clBuildProgram(program, 0, NULL, "", NULL, NULL), "building");

    for (size_t i = 0; i < sizeof launches / sizeof *launches; i++) {
        cl_kernel kernel = clCreateKernel(program, launches[i].name, NULL);
        size_t items = launches[i].global[0] * (launches[i].dims > 1 ? launches[i].global[1] : 1);
        size_t bytes = items * sizeof(float);
        cl_mem buffers[3];
        for (int arg = 0; arg < 3; arg++) {
            buffers[arg] = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
            if (arg > 0) clEnqueueWriteBuffer(queue, buffers[arg], 1, 0, bytes, ones, 0, NULL, NULL);
            require(!clSetKernelArg(kernel, arg, sizeof(cl_mem), &buffers[arg]), "passing a buffer");
        }
        double wall = milliseconds(CLOCK_MONOTONIC), cpu = milliseconds(CLOCK_PROCESS_CPUTIME_ID);
        cl_int status = clEnqueueNDRangeKernel(queue, kernel, launches[i].dims, NULL,
                                               launches[i].global, launches[i].local, 0, NULL, NULL);
        require(!status && !clFinish(queue), "launching");
        printf("%-8s %10.1f ms %10.1f ms of CPU time\n", launches[i].name,
               milliseconds(CLOCK_MONOTONIC) - wall, milliseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu);
        fflush(stdout);
        clEnqueueReadBuffer(queue, buffers[0], 1, 0, bytes, results, 0, NULL, NULL);
        for (size_t j = 0; j < launches[i].results; j++)
            require(results[j] == launches[i].value, "the comparison of results");
    }
}
