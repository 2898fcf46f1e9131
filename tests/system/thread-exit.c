// A callback may end its thread, as Python makes it do while it shuts down. The process lives on,
// and later callbacks are still called.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                   \
    do {                                                                     \
        if (!(condition)) {                                                  \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);  \
            exit(1);                                                         \
        }                                                                    \
    } while (0)
#define OK(call) REQUIRE((call) == CL_SUCCESS)

enum { CALLBACKS = 3 };

static cl_context context;
static sem_t called;

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *data)
{
    (void)event, (void)status, (void)data;
    sem_post(&called);
    pthread_exit(NULL);
}

static void CL_CALLBACK on_release(cl_mem buffer, void *data)
{
    (void)buffer;
    pthread_exit(data);
}

static void *release_a_buffer(void *result)
{
    cl_mem buffer = clCreateBuffer(context, 0, 4, NULL, NULL);
    OK(clSetMemObjectDestructorCallback(buffer, on_release, result));
    OK(clReleaseMemObject(buffer));
    return NULL;
}

int main(void)
{
    cl_platform_id platform;
    cl_device_id device;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);

    sem_init(&called, 0, 0);
    cl_event event = clCreateUserEvent(context, NULL);
    for (int i = 0; i < CALLBACKS; i++)
        OK(clSetEventCallback(event, CL_COMPLETE, on_event, NULL));
    OK(clSetUserEventStatus(event, CL_COMPLETE));
    for (int i = 0; i < CALLBACKS; i++)
        sem_wait(&called);

    pthread_t thread;
    void *result;
    REQUIRE(pthread_create(&thread, NULL, release_a_buffer, &called) == 0);
    REQUIRE(pthread_join(thread, &result) == 0 && result == &called);
    OK(clReleaseEvent(event));
    return 0;
}
