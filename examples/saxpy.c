// y = a * x + y, from C.
//
//     cc saxpy.c -o saxpy -lOpenCL && heddle run -- ./saxpy
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1 << 16 };

static const char *source =
    "kernel void saxpy(float a, global const float *x, global float *y) {\n"
    "    size_t i = get_global_id(0);\n"
    "    y[i] += a * x[i];\n"
    "}\n";

static void check(cl_int status, const char *step) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "%s failed with error %d\n", step, status);
    exit(1);
}

int main(void) {
    static float x[N], y[N];
    for (int i = 0; i < N; i++) x[i] = i, y[i] = 1;

    cl_int status;
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "making a context");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "making a queue");

    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "making a program");
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL), "building");
    cl_kernel kernel = clCreateKernel(program, "saxpy", &status);
    check(status, "making the kernel");

    cl_mem x_buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof x, x, &status);
    check(status, "making x");
    cl_mem y_buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof y, y, &status);
    check(status, "making y");
    float a = 2;
    size_t n = N;
    check(clSetKernelArg(kernel, 0, sizeof a, &a), "passing a");
    check(clSetKernelArg(kernel, 1, sizeof x_buffer, &x_buffer), "passing x");
    check(clSetKernelArg(kernel, 2, sizeof y_buffer, &y_buffer), "passing y");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &n, NULL, 0, NULL, NULL), "launching");
    check(clEnqueueReadBuffer(queue, y_buffer, CL_TRUE, 0, sizeof y, y, 0, NULL, NULL), "reading");
    printf("y[1000] = %g\n", y[1000]);
}
