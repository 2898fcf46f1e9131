// What a launch costs when it is enqueued, and when a command buffer replays it.
//
//     cc -O2 benches/replay.c -o target/replay -lOpenCL
//     heddle run -- target/replay
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LAUNCHES = 100, ROUNDS = 2001 };

// Installed headers often have an older revision of the extension, so its functions are declared here.
typedef void *(*Create)(cl_uint, const cl_command_queue *, const cl_properties *, cl_int *);
typedef cl_int (*Record)(void *, cl_command_queue, const cl_properties *, cl_kernel, cl_uint,
                         const size_t *, const size_t *, const size_t *, cl_uint, const cl_uint *,
                         cl_uint *, void **);
typedef cl_int (*Finalize)(void *);
typedef cl_int (*Replay)(cl_uint, cl_command_queue *, void *, cl_uint, const cl_event *, cl_event *);

static void check(cl_int status) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "a call failed with error %d\n", status);
    exit(1);
}

static void *find(cl_platform_id platform, const char *name) {
    void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
    check(function ? CL_SUCCESS : CL_INVALID_OPERATION);
    return function;
}

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static int compare(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static double median(double *times) {
    qsort(times, ROUNDS, sizeof *times, compare);
    return times[ROUNDS / 2];
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    const char *source = "kernel void step(global uint *a) { a[get_global_id(0)]++; }";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "step", NULL);
    size_t items = 64;
    cl_mem buffer = clCreateBuffer(context, 0, items * sizeof(cl_uint), NULL, NULL);
    check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));

    Create create = (Create)find(platform, "clCreateCommandBufferKHR");
    Record record = (Record)find(platform, "clCommandNDRangeKernelKHR");
    Finalize finalize = (Finalize)find(platform, "clFinalizeCommandBufferKHR");
    Replay replay = (Replay)find(platform, "clEnqueueCommandBufferKHR");
    void *commands = create(1, &queue, NULL, NULL);
    for (int i = 0; i < LAUNCHES; i++) {
        check(record(commands, NULL, NULL, kernel, 1, NULL, &items, NULL, 0, NULL, NULL, NULL));
    }
    check(finalize(commands));

    static double enqueued[ROUNDS], replayed[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = microseconds();
        for (int i = 0; i < LAUNCHES; i++) {
            check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
        }
        check(clFinish(queue));
        double middle = microseconds();
        check(replay(0, NULL, commands, 0, NULL, NULL));
        check(clFinish(queue));
        enqueued[round] = (middle - start) / LAUNCHES;
        replayed[round] = (microseconds() - middle) / LAUNCHES;
    }
    printf("enqueued %.2f us, replayed %.2f us\n", median(enqueued), median(replayed));
}
