/* libm's real functions, from CORE-MATH (Sibidanov, Zimmermann, Glondu and others), which rounds them
 * correctly. On x86-64 it is compiled twice: for any CPU as `cr_exp`, and with FMA as `fma_exp`. */

#include "elementary.h"

#include <errno.h>
#include <math.h>

#ifdef __x86_64__
#include <sys/platform/x86.h>

/* Not in a constructor, since other libraries' constructors may call us first. */
static bool has_fma;
__attribute__((cold, noinline)) static bool detect_fma(void) {
    bool found = CPU_FEATURE_ACTIVE(FMA);
    if (found) __atomic_store_n(&has_fma, true, __ATOMIC_RELAXED);
    return found;
}

#define DISPATCH(type, name, function, parameters, arguments)                                    \
    type cr_##name parameters, fma_##name parameters;                                            \
    __attribute__((noinline)) static type detect_##name parameters {                             \
        return detect_fma() ? fma_##name arguments : cr_##name arguments;                        \
    }                                                                                            \
    type function parameters {                                                                   \
        return __atomic_load_n(&has_fma, __ATOMIC_RELAXED) ? fma_##name arguments : detect_##name arguments; \
    }
#else
#define DISPATCH(type, name, function, parameters, arguments) \
    type cr_##name parameters;                                \
    type function parameters { return cr_##name arguments; }
#endif

/* Programs that were built with -ffinite-math-only before glibc 2.31 call these. */
#define FINITE_ALIASES(name) ALIAS(__##name##_finite, name) ALIAS(__##name##f_finite, name##f)

/* And vector.c these. */
#define SCALAR(name) extern typeof(REPLACES(name)) scalar_##name __attribute__((alias(#name "_reproblas")));

#define DEFINE_UNARY(name)                                             \
    DISPATCH(double, name, REPLACES(name), (double x), (x))            \
    DISPATCH(float, name##f, REPLACES(name##f), (float x), (x))        \
    TYPE_ALIASES(name) FINITE_ALIASES(name) SCALAR(name) SCALAR(name##f)
#define DEFINE_BINARY(name)                                                    \
    DISPATCH(double, name, REPLACES(name), (double x, double y), (x, y))       \
    DISPATCH(float, name##f, REPLACES(name##f), (float x, float y), (x, y))    \
    TYPE_ALIASES(name) FINITE_ALIASES(name) SCALAR(name) SCALAR(name##f)
UNARY(DEFINE_UNARY)
BINARY(DEFINE_BINARY)

DISPATCH(void, sincos, REPLACES(sincos), (double x, double *s, double *c), (x, s, c))
DISPATCH(void, sincosf, REPLACES(sincosf), (float x, float *s, float *c), (x, s, c))
TYPE_ALIASES(sincos) SCALAR(sincos) SCALAR(sincosf)

#define SYNONYM(name, original) ALIAS(name, original) ALIAS(name##f, original##f)
SYNONYM(pow10, exp10)
SYNONYM(logp1, log1p)
TYPE_ALIASES(logp1)

/* CORE-MATH's lgamma writes its sign here in place of `signgam`, which lgamma_r must leave alone. */
int *sign_of_gamma(void) {
    static _Thread_local int sign;
    return &sign;
}

/* The last is tgamma's inner part, whose caller negates the result if the sign is negative. */
#define DEFINE_GAMMAS(type, f)                                                \
    DISPATCH(type, lgamma##f, log_gamma##f, (type x), (x))                    \
    EXPORT type REPLACES(lgamma##f##_r)(type x, int *sign) {                  \
        *sign_of_gamma() = 1;                                                 \
        type result = log_gamma##f(x);                                        \
        *sign = *sign_of_gamma();                                             \
        return result;                                                        \
    }                                                                         \
    EXPORT type REPLACES(lgamma##f)(type x) { return REPLACES(lgamma##f##_r)(x, &signgam); } \
    ALIAS(__lgamma##f##_r_finite, lgamma##f##_r)                              \
    EXPORT type REPLACES(__gamma##f##_r_finite)(type x, int *sign) {          \
        *sign = 0;                                                            \
        return REPLACES(tgamma##f)(x);                                        \
    }
DEFINE_GAMMAS(double, )
DEFINE_GAMMAS(float, f)
TYPE_ALIASES(lgamma)
SYNONYM(gamma, lgamma)
ALIAS(lgammaf64_r, lgamma_r)
ALIAS(lgammaf32x_r, lgamma_r)
ALIAS(lgammaf32_r, lgammaf_r)

/* CORE-MATH has no Bessel functions. glibc's in binary128 use no instruction that depends on the CPU. */
#define NARROWED(type, name, wide, parameters, arguments)                                \
    EXPORT type REPLACES(name) parameters {                                              \
        _Float128 value = wide arguments;                                                \
        type result = (type)value;                                                       \
        if ((isinf(result) && !isinf(value)) || (result == 0 && value != 0)) errno = ERANGE; \
        return result;                                                                   \
    }
#define BESSEL(name)                                        \
    NARROWED(double, name, name##f128, (double x), (x))     \
    NARROWED(float, name##f, name##f128, (float x), (x))    \
    TYPE_ALIASES(name) FINITE_ALIASES(name)
#define BESSEL_OF_ORDER(name)                                       \
    NARROWED(double, name, name##f128, (int n, double x), (n, x))   \
    NARROWED(float, name##f, name##f128, (int n, float x), (n, x))  \
    TYPE_ALIASES(name) FINITE_ALIASES(name)
BESSEL(j0) BESSEL(j1) BESSEL(y0) BESSEL(y1) BESSEL_OF_ORDER(jn) BESSEL_OF_ORDER(yn)
