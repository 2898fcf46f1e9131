// An ordinary host program: finds Heddle through the loader, builds, launches and reads back.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition)                                                   \
    do {                                                                     \
        if (!(condition)) {                                                  \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);  \
            exit(1);                                                         \
        }                                                                    \
    } while (0)
#define OK(call) REQUIRE((call) == CL_SUCCESS)

enum { GROUP = 24, GROUPS = 5, COUNT = GROUP * GROUPS };

static const char *SOURCE =
    "kernel void reverse(global const int *in, global int *out, local int *tile, int scale) {\n"
    "    size_t id = get_local_id(0);\n"
    "    tile[id] = scale * in[get_global_id(0)] + BIAS;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    out[get_global_id(0)] = tile[get_local_size(0) - 1 - id];\n"
    "}\n";

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void open_device(void)
{
    cl_platform_id platform;
    char text[256];
    cl_int status;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof text, text, NULL));
    REQUIRE(strcmp(text, "Heddle") == 0);
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL));
    OK(clGetDeviceInfo(device, CL_DEVICE_VERSION, sizeof text, text, NULL));
    REQUIRE(strncmp(text, "OpenCL 3.1 ", 11) == 0);

    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    OK(status);
    cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    queue = clCreateCommandQueueWithProperties(context, device, properties, &status);
    OK(status);
}

static void a_bad_program_gets_a_log(void)
{
    cl_int status;
    char log[4096];
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
    OK(status);
    REQUIRE(clBuildProgram(program, 1, &device, NULL, NULL, NULL) == CL_BUILD_PROGRAM_FAILURE);
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    REQUIRE(strstr(log, ":3:47") && strstr(log, "BIAS"));
    OK(clReleaseProgram(program));
}

static void a_kernel_runs_after_its_event(void)
{
    cl_int status, scale = 3, data[COUNT];
    for (int i = 0; i < COUNT; i++)
        data[i] = i;
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
    OK(status);
    OK(clBuildProgram(program, 1, &device, "-D BIAS=7", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "reverse", &status);
    OK(status);
    cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, &status);
    OK(status);
    cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof data, NULL, &status);
    OK(status);
    OK(clSetKernelArg(kernel, 0, sizeof in, &in));
    OK(clSetKernelArg(kernel, 1, sizeof out, &out));
    OK(clSetKernelArg(kernel, 2, GROUP * sizeof(cl_int), NULL));
    OK(clSetKernelArg(kernel, 3, sizeof scale, &scale));

    cl_event done, gate = clCreateUserEvent(context, &status);
    OK(status);
    size_t global = COUNT, local = GROUP;
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 1, &gate, &done));
    OK(clFlush(queue));
    OK(clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    REQUIRE(status > CL_RUNNING);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof data, data, 1, &done, NULL));
    for (int i = 0; i < COUNT; i++)
        REQUIRE(data[i] == scale * (i / GROUP * GROUP + GROUP - 1 - i % GROUP) + 7);

    cl_ulong start, end;
    OK(clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    OK(clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    REQUIRE(0 < start && start <= end);

    OK(clReleaseEvent(gate));
    OK(clReleaseEvent(done));
    OK(clReleaseMemObject(in));
    OK(clReleaseMemObject(out));
    OK(clReleaseKernel(kernel));
    OK(clReleaseProgram(program));
}

int main(void)
{
    open_device();
    a_bad_program_gets_a_log();
    a_kernel_runs_after_its_event();
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    return 0;
}
