// What the C programs of these tests share.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(holds) \
    if (!(holds)) fprintf(stderr, "%s fails\n", #holds), exit(99)

// A context on the first device, and a queue in it.
static cl_context open_context(cl_command_queue *queue) {
    cl_platform_id platform;
    cl_device_id device;
    REQUIRE(!clGetPlatformIDs(1, &platform, NULL));
    REQUIRE(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    *queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    return context;
}
