#pragma once
#include "header.h"
#define JOIN(a, b) a##b
#define TEXT(x) #x
#define SAY(format, ...) printf(format "\n", ##__VA_ARGS__)
#if defined(JOIN) && (1 << 3) / 2 > 'a' - 100 || __has_include("none.h")
#line 40 "other.cl"
#elif 0
#error never
#endif
kernel void JOIN(k, 1)(global int *p) { _Pragma("unroll") for (;;) SAY(TEXT(a "b") "%v2d", (int2)(*p, __LINE__)); }
