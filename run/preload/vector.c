/* libmvec's functions, a lane at a time. For each function with the attribute `simd`, the compiler
 * makes every variant of the vector ABI, such as _ZGVdN4v_exp_reproblas. */

#include "elementary.h"

/* It has the scalar function's name, so that the variants' are right. It is weak, and so gives way to that. */
#define VECTOR(type, name, parameters, arguments)                                     \
    type scalar_##name parameters;                                                    \
    __attribute__((simd("notinbranch"), weak)) type REPLACES(name) parameters { return scalar_##name arguments; }

#define VECTOR_UNARY(name) VECTOR(double, name, (double x), (x)) VECTOR(float, name##f, (float x), (x))
#define VECTOR_BINARY(name) \
    VECTOR(double, name, (double x, double y), (x, y)) VECTOR(float, name##f, (float x, float y), (x, y))
UNARY(VECTOR_UNARY)
BINARY(VECTOR_BINARY)

#ifdef __x86_64__
VECTOR(void, sincos, (double x, double *s, double *c), (x, s, c))
VECTOR(void, sincosf, (float x, float *s, float *c), (x, s, c))
#endif
