// launch BODY MEMORY STATUS: runs BODY twice on 8 work-items with `global int *a`, which has 32
// elements of the given kind, prints a[0], and exits with STATUS.
#include <string.h>

#include "setup.h"

#define IS(kind) !strcmp(argv[2], kind)

int main(int argc, char **argv) {
    REQUIRE(argc == 4);
    cl_command_queue queue;
    cl_context context = open_context(&queue);
    const char *source[] = {"kernel void k(global int *a) { int i = get_global_id(0);\n", argv[1], "\n}"};
    cl_program program = clCreateProgramWithSource(context, 3, source, NULL, NULL);
    REQUIRE(!clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "k", NULL);

    int zeros[96] = {0}, *shared = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 128, 0);
    memset(shared, 0, 128);
    cl_mem fresh = clCreateBuffer(context, 0, 128, NULL, NULL);
    cl_mem_flags access = IS("read-only") ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
    cl_mem buffer = clCreateBuffer(context, access | CL_MEM_COPY_HOST_PTR, 128, zeros, NULL);
    if (IS("sub-buffer")) {
        cl_mem whole = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
        cl_buffer_region middle = {128, 128};
        buffer = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &middle, NULL);
    } else if (IS("half-filled")) {
        buffer = fresh;
        REQUIRE(!clEnqueueFillBuffer(queue, buffer, zeros, 4, 0, 64, 0, NULL, NULL));
    } else if (IS("half-spoiled")) {
        buffer = clCreateBuffer(context, 0, 128, NULL, NULL);
        REQUIRE(!clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 128, zeros, 0, NULL, NULL));
        REQUIRE(!clEnqueueCopyBuffer(queue, fresh, buffer, 0, 64, 64, 0, NULL, NULL));
    }
    REQUIRE(!clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    if (IS("mid-svm")) REQUIRE(!clSetKernelArgSVMPointer(kernel, 0, shared + 16));

    size_t items = 8;
    for (int round = 0; round < 2; round++)
        REQUIRE(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL));
    REQUIRE(!clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, zeros, 0, NULL, NULL));
    printf("%d\n", zeros[0]);
    return atoi(argv[3]);
}
