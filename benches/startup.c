// The time from a process's first OpenCL call to its first result, and its peak memory.
//
//     cc -O2 benches/startup.c -o target/startup -lOpenCL
//     heddle run -- target/startup
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

// getrusage would count what the process held before its exec.
static double peak_mebibytes(void) {
    FILE *status = fopen("/proc/self/status", "r");
    double kibibytes = 0;
    char line[256];
    while (status && fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %lf", &kibibytes);
    return kibibytes / 1024;
}

int main(void) {
    // The number makes the source new to any cache.
    int wanted = getpid(), result = 0;
    char text[80];
    const char *source = text;
    snprintf(text, sizeof text, "kernel void k(global int *p) { *p = %d; }", wanted);

    double start = milliseconds();
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    size_t one = 1;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof result, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL);
    double elapsed = milliseconds() - start;
    if (result != wanted) {
        fprintf(stderr, "the kernel did not run\n");
        return 1;
    }
    printf("first result %.1f ms, peak memory %.1f MiB\n", elapsed, peak_mebibytes());
}
