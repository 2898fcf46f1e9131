// NBody over MPI ranks. Each rank moves its share of the bodies on the cores that it is bound to,
// and then all exchange positions. The result does not depend on the number of ranks.
//
//     mpicc nbody_mpi.c -o nbody_mpi -lOpenCL
//     mpirun -n 2 --bind-to core heddle run -- ./nbody_mpi
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BODIES = 4096, STEPS = 10 };

// A position holds its body's mass in w.
static const char *source =
    "kernel void advance(global const float4 *pos, global float4 *vel, global float4 *next,\n"
    "                    int bodies) {\n"
    "    size_t i = get_global_id(0);\n"
    "    float3 acc = 0;\n"
    "    for (int j = 0; j < bodies; j++) {\n"
    "        float3 r = pos[j].xyz - pos[i].xyz;\n"
    "        float inv = rsqrt(dot(r, r) + 0.01f);\n"
    "        acc += pos[j].w * inv * inv * inv * r;\n"
    "    }\n"
    "    vel[i].xyz += 0.01f * acc;\n"
    "    next[i] = pos[i] + 0.01f * vel[i];\n"
    "}\n";

static void check(cl_int status, const char *step) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "%s failed with error %d\n", step, status);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int starts[ranks], counts[ranks];  // In floats.
    for (int r = 0; r < ranks; r++) {
        starts[r] = 4 * (BODIES * r / ranks);
        counts[r] = 4 * (BODIES * (r + 1) / ranks) - starts[r];
    }
    size_t first = starts[rank] / 4, count = counts[rank] / 4;

    static cl_float4 pos[BODIES], at_rest[BODIES];
    for (int i = 0; i < BODIES; i++)
        pos[i] = (cl_float4){{i % 16, i / 16 % 16, i / 256, 1}};

    cl_int status;
    cl_platform_id platform;
    cl_device_id device;
    cl_uint cores;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
    check(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof cores, &cores, NULL), "asking");
    printf("rank %d: bodies %zu to %zu, cores: %u\n", rank, first, first + count - 1, cores);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "making a context");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "making a queue");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "making a program");
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL), "building");
    cl_kernel kernel = clCreateKernel(program, "advance", &status);
    check(status, "making the kernel");

    cl_mem buffers[3];
    for (int i = 0; i < 3; i++) {
        buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof pos, at_rest, &status);
        check(status, "making a buffer");
        check(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]), "passing a buffer");
    }
    check(clSetKernelArg(kernel, 3, sizeof(int), &(int){BODIES}), "passing the count");

    for (int step = 0; step < STEPS; step++) {
        check(clEnqueueWriteBuffer(queue, buffers[0], CL_TRUE, 0, sizeof pos, pos, 0, NULL, NULL),
              "writing");
        // The global offset gives this rank its share.
        check(clEnqueueNDRangeKernel(queue, kernel, 1, &first, &count, NULL, 0, NULL, NULL),
              "launching");
        check(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, first * sizeof *pos,
                                  count * sizeof *pos, pos + first, 0, NULL, NULL),
              "reading");
        MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_FLOAT, pos, counts, starts, MPI_FLOAT, MPI_COMM_WORLD);
    }
    if (rank == 0) printf("corners at x = %.3f and %.3f\n", pos[0].s[0], pos[BODIES - 1].s[0]);
    MPI_Finalize();
}
