// RUN: global=4 local=4
// FINDS: uninitialized: from private 'shape
typedef struct { int kind; union { float radius; float sides[3]; } size; } Shape;
kernel void k(global Shape *out, global float *areas) {
    int i = get_global_id(0);
#ifdef FAULT
    Shape shape;  // HERE
#else
    Shape shape;
#endif
    shape.kind = 0;
    shape.size.radius = i;
    out[i] = shape;
#ifdef FAULT
    areas[i] = shape.size.sides[1];  // HERE
#else
    areas[i] = shape.size.radius;
#endif
}
