// file SOURCE OPTIONS: runs the kernel `k(global int *a, int n)` of a source, given as a string, on two
// groups of 8 work-items, with a[i] = i and n = 3. Prints a[5], or the status if the launch fails.
#include "setup.h"

int main(int argc, char **argv) {
    REQUIRE(argc == 3);
    cl_command_queue queue;
    cl_context context = open_context(&queue);
    const char *source = argv[1];
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    REQUIRE(!clBuildProgram(program, 0, NULL, argv[2], NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "k", NULL);

    int a[16], n = 3;
    for (int i = 0; i < 16; i++) a[i] = i;
    cl_mem buffer = clCreateBuffer(context, 0, sizeof a, NULL, NULL);
    REQUIRE(!clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof a, a, 0, NULL, NULL));
    REQUIRE(!clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    REQUIRE(!clSetKernelArg(kernel, 1, sizeof n, &n));
    size_t global = 16, local = 8;
    cl_event launch;
    REQUIRE(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, &launch));
    cl_int status = clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof a, a, 1, &launch, NULL);
    printf("%d\n", status ? status : a[5]);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    return 0;
}
