typedef struct __attribute__((packed)) S { char c; union { int i; float f[2]; }; struct S *next; } S;
enum E { A = -1, B = 1L << 40 };
constant S table[] = {[1].f = {1.0f, 2}, {'x', {3}}};
constant char *constant names[2] = {"a", "b" "c" + 1};
_Static_assert(sizeof(S) > vec_step(int3), "size");
static inline __attribute__((overloadable)) float4 f(float4 v, S s) { v.lo = v.s31; return v * s.f[1]; }
kernel __attribute__((reqd_work_group_size(4, 1, 1))) void k(global float4 *p, S s, int n, image2d_t image) {
    local int tile[2][B >> 38];
    __typeof__(n) m = ({ int t = n ?: 2; t; }) + _Generic(n, int: 1, default: 2);
    switch (m) { case 1 ... 3: goto end; default: tile[1][n] = (S){.i = 2}.i; }
    do *p++ = f((float4)(1, p->yz, names[n][0]), table[m]) < 0 ? 1.0f : read_imagef(image, (int2)n); while (--n);
end:;
}
