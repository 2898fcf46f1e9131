/* Makes every kind of object through the loader, uses it, and releases it while commands still
 * need it. Run it under valgrind to see that nothing is touched too late or lost. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SIDE = 256, PIXELS = SIDE * SIDE, ROUNDS = 3 };

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)
#define OK(call) REQUIRE((call) == CL_SUCCESS)

static const char *source =
    "kernel void k(global int *out, read_only image2d_t in, sampler_t s, global int *add,\n"
    "              local int *t) {\n"
    "    int i = get_global_id(0), l = get_local_id(0);\n"
    "    t[l] = read_imagei(in, s, (int2)(i % 256, i / 256)).x + i;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    out[i] = t[l ^ 1] + *add;\n"
    "}\n";

static atomic_int pending_callbacks;

static void CL_CALLBACK buffer_gone(cl_mem buffer, void *data)
{
    (void)buffer, (void)data;
    pending_callbacks--;
}

static void CL_CALLBACK context_gone(cl_context context, void *data)
{
    (void)context, (void)data;
    pending_callbacks--;
}

static void CL_CALLBACK release_event(cl_event event, cl_int status, void *data)
{
    (void)data;
    OK(status);
    OK(clReleaseEvent(event));
    pending_callbacks--;
}

/* Goes through a compiled object, its binary, and a link. */
static cl_kernel make_kernel(cl_context context, cl_device_id device)
{
    cl_program object = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clCompileProgram(object, 0, NULL, "", 0, NULL, NULL, NULL, NULL));
    size_t size;
    OK(clGetProgramInfo(object, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    const unsigned char *binary = malloc(size);
    OK(clGetProgramInfo(object, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    cl_program loaded = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL);
    free((void *)binary);
    cl_program linked = clLinkProgram(context, 0, NULL, "", 1, &loaded, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(linked, "k", NULL);
    REQUIRE(kernel);
    OK(clReleaseProgram(object));
    OK(clReleaseProgram(loaded));
    OK(clReleaseProgram(linked));
    return kernel;
}

static cl_mem make_image(cl_context context, cl_command_queue queue, cl_int value)
{
    cl_mem pixels = clCreateBuffer(context, 0, PIXELS * sizeof value, NULL, NULL);
    cl_image_format format = {CL_R, CL_SIGNED_INT32};
    cl_image_desc desc = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                          .image_width = SIDE,
                          .image_height = SIDE,
                          .buffer = pixels};
    cl_mem image = clCreateImage(context, 0, &format, &desc, NULL, NULL);
    size_t origin[3] = {0}, region[3] = {SIDE, SIDE, 1};
    cl_int colour[4] = {value};
    OK(clEnqueueFillImage(queue, image, colour, origin, region, 0, NULL, NULL));
    pending_callbacks++;
    OK(clSetMemObjectDestructorCallback(pixels, buffer_gone, NULL));
    OK(clReleaseMemObject(pixels));
    return image;
}

static void run_round(cl_device_id device, cl_int value)
{
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_event gate = clCreateUserEvent(context, NULL), launched, done;
    OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));

    cl_kernel kernel = make_kernel(context, device);
    cl_mem image = make_image(context, queue, value);
    cl_sampler sampler = clCreateSamplerWithProperties(
        context, (cl_sampler_properties[]){CL_SAMPLER_NORMALIZED_COORDS, CL_FALSE, 0}, NULL);
    static cl_int result[1024];
    cl_mem whole = clCreateBuffer(context, 0, 128 + sizeof result, NULL, NULL);
    cl_buffer_region region = {128, sizeof result};
    cl_mem out = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    void *shared = clSVMAlloc(context, 0, sizeof value, 0);
    OK(clEnqueueSVMMemFill(queue, shared, &value, sizeof value, sizeof value, 0, NULL, NULL));

    size_t global = sizeof result / sizeof *result, local = 64;
    OK(clSetKernelArg(kernel, 0, sizeof out, &out));
    OK(clSetKernelArg(kernel, 1, sizeof image, &image));
    OK(clSetKernelArg(kernel, 2, sizeof sampler, &sampler));
    OK(clSetKernelArgSVMPointer(kernel, 3, shared));
    OK(clSetKernelArg(kernel, 4, local * sizeof(cl_int), NULL));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, &launched));
    OK(clEnqueueSVMFree(queue, 1, &shared, NULL, NULL, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queue, out, CL_FALSE, 0, sizeof result, result, 0, NULL, &done));
    pending_callbacks += 2;
    OK(clSetEventCallback(launched, CL_COMPLETE, release_event, NULL));
    OK(clSetContextDestructorCallback(context, context_gone, NULL));

    OK(clReleaseKernel(kernel));
    OK(clReleaseSampler(sampler));
    OK(clReleaseMemObject(image));
    OK(clReleaseMemObject(whole));
    OK(clReleaseMemObject(out));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));

    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &done));
    for (size_t i = 0; i < global; i++)
        REQUIRE(result[i] == 2 * value + (cl_int)(i ^ 1));
    OK(clReleaseEvent(gate));
    OK(clReleaseEvent(done));
    while (pending_callbacks)
        usleep(1000);
}

int main(void)
{
    cl_platform_id platform;
    cl_device_id device;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL));
    for (int round = 1; round <= ROUNDS; round++)
        run_round(device, 1000 * round);
    return 0;
}
