// MEMORY: heap svm int[2048]index
// MEMORY: own host int[2048]index
// RUN: global=1 front=@heap+0:4096 middle=@heap+4096 n=1024
// RUN: global=1 front=@heap middle=@heap+8192 n=2048
// RUN: global=1 front=@own+0:4096 middle=@own+4096 n=1024
kernel void backward(global int *front, global int *middle, int n) {
    front[0] = 1;
    middle[-n] = 2;
    front[1] = front[0];
}
