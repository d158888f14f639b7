/* The real functions that we replace, each in double and in float. */

#ifndef ELEMENTARY_H
#define ELEMENTARY_H

#include "preload.h"

/* libm has those with "pi", "m1" and "p1" in C23's names, and rsqrt, only in newer versions. */
#define UNARY(each)                                                                                         \
    each(acos) each(acosh) each(acospi) each(asin) each(asinh) each(asinpi) each(atan) each(atanh)          \
    each(atanpi) each(cbrt) each(cos) each(cosh) each(cospi) each(erf) each(erfc) each(exp) each(exp10)     \
    each(exp10m1) each(exp2) each(exp2m1) each(expm1) each(log) each(log10) each(log10p1) each(log1p)       \
    each(log2) each(log2p1) each(rsqrt) each(sin) each(sinh) each(sinpi) each(tan) each(tanh) each(tanpi)   \
    each(tgamma)
#define BINARY(each) each(atan2) each(atan2pi) each(hypot) each(pow)

#define DECLARE_UNARY(name) EXPORT double REPLACES(name)(double); EXPORT float REPLACES(name##f)(float);
#define DECLARE_BINARY(name) EXPORT double REPLACES(name)(double, double); EXPORT float REPLACES(name##f)(float, float);
UNARY(DECLARE_UNARY)
BINARY(DECLARE_BINARY)
EXPORT void REPLACES(sincos)(double, double *, double *);
EXPORT void REPLACES(sincosf)(float, float *, float *);

#endif
