/* libm's complex functions, as fixed formulas over the correctly rounded real ones.
 *
 * The formulas serve arguments of ordinary size, where nothing overflows or underflows on the way.
 * The rest, with the infinities and NaNs of C's Annex G, go to glibc's function in binary128, which
 * uses no instruction that depends on the CPU. The square root and the inverse sines and cosines follow
 * W. Kahan, "Branch cuts for complex elementary functions" (1987). */

#include "elementary.h"

#include <complex.h>
#include <math.h>

#define exp REPLACES(exp)
#define log REPLACES(log)
#define log1p REPLACES(log1p)
#define sincos REPLACES(sincos)
#define sinh REPLACES(sinh)
#define cosh REPLACES(cosh)
#define asinh REPLACES(asinh)
#define atan2 REPLACES(atan2)
#define hypot REPLACES(hypot)

typedef double complex number;

/* The comparisons are quiet, since NumPy reports the flag that a NaN would raise. */
static bool is_ordinary(double x) { return x == 0 || (isgreater(fabs(x), 0x1p-200) && isless(fabs(x), 0x1p200)); }

static number swapped(number z) { return CMPLX(cimag(z), creal(z)); }

static number square_root(double x, double y) {
    if (x == 0) return CMPLX(sqrt(fabs(y) / 2), copysign(sqrt(fabs(y) / 2), y));
    double larger = sqrt((hypot(x, y) + fabs(x)) / 2), smaller = fabs(y) / (2 * larger);
    return x > 0 ? CMPLX(larger, copysign(smaller, y)) : CMPLX(smaller, copysign(larger, y));
}

static number exponential(double x, double y) {
    double s, c, size = exp(x);
    sincos(y, &s, &c);
    return CMPLX(size * c, size * s);
}

/* Knuth's: a + b is the result plus `error`. */
static double two_sum(double a, double b, double *error) {
    double sum = a + b, from_b = sum - a;
    *error = (a - (sum - from_b)) + (b - from_b);
    return sum;
}

static number logarithm(double x, double y) {
    double xx = x * x, yy = y * y, error, square = two_sum(xx, yy, &error);
    if (x == 0 || y == 0 || square < 0.5 || square > 2) return CMPLX(log(hypot(x, y)), atan2(y, x));
    /* Near the unit circle |z|² − 1 cancels, so it needs the errors of its terms. */
    double first, second, errors = two_sum(error, two_sum(fma(x, x, -xx), fma(y, y, -yy), &first), &second);
    return CMPLX(log1p(((square - 1) + errors) + (first + second)) / 2, atan2(y, x));
}

static number hyperbolic_sine(double x, double y) {
    double s, c;
    sincos(y, &s, &c);
    return CMPLX(sinh(x) * c, cosh(x) * s);
}

static number hyperbolic_cosine(double x, double y) {
    double s, c;
    sincos(y, &s, &c);
    return CMPLX(cosh(x) * c, sinh(x) * s);
}

static number hyperbolic_tangent(double x, double y) {
    double s, c, h = sinh(x);
    sincos(y, &s, &c);
    double divisor = h * h + c * c;
    return CMPLX(h * cosh(x) / divisor, s * c / divisor);
}

static number arcsine(double x, double y) {
    number a = square_root(1 - x, -y), b = square_root(1 + x, y);
    return CMPLX(atan2(x, creal(a) * creal(b) - cimag(a) * cimag(b)), asinh(creal(a) * cimag(b) - cimag(a) * creal(b)));
}

static number arccosine(double x, double y) {
    number a = square_root(1 - x, -y), b = square_root(1 + x, y);
    return CMPLX(2 * atan2(creal(a), creal(b)), asinh(creal(b) * cimag(a) - cimag(b) * creal(a)));
}

static number hyperbolic_arccosine(double x, double y) {
    number angle = arccosine(x, y);
    return CMPLX(fabs(cimag(angle)), copysign(creal(angle), y));
}

static number hyperbolic_arctangent(double x, double y) {
    double a = fabs(x);
    return CMPLX(copysign(log1p(4 * a / ((1 - a) * (1 - a) + y * y)) / 4, x),
                 atan2(2 * y, (1 - a) * (1 + a) - y * y) / 2);
}

#define DEFINE(name, condition, formula)                                                     \
    EXPORT number REPLACES(name)(number z) {                                                 \
        double x = creal(z), y = cimag(z);                                                   \
        return is_ordinary(x) && is_ordinary(y) && (condition) ? formula : (number)name##f128(z); \
    }                                                                                        \
    EXPORT float complex REPLACES(name##f)(float complex z) { return (float complex)REPLACES(name)(z); } \
    TYPE_ALIASES(name)

DEFINE(csqrt, true, square_root(x, y))
DEFINE(cexp, fabs(x) < 700, exponential(x, y))
DEFINE(clog, z != 0, logarithm(x, y))
DEFINE(clog10, z != 0, logarithm(x, y) * M_LOG10E)
DEFINE(csinh, fabs(x) < 700, hyperbolic_sine(x, y))
DEFINE(csin, fabs(y) < 700, swapped(hyperbolic_sine(y, x)))
DEFINE(ccosh, fabs(x) < 700, hyperbolic_cosine(x, y))
DEFINE(ccos, fabs(y) < 700, hyperbolic_cosine(-y, x))
DEFINE(ctanh, fabs(x) < 200, hyperbolic_tangent(x, y))
DEFINE(ctan, fabs(y) < 200, swapped(hyperbolic_tangent(y, x)))
DEFINE(casin, true, arcsine(x, y))
DEFINE(casinh, true, swapped(arcsine(y, x)))
DEFINE(cacos, true, arccosine(x, y))
DEFINE(cacosh, true, hyperbolic_arccosine(x, y))
DEFINE(catanh, true, hyperbolic_arctangent(x, y))
DEFINE(catan, true, swapped(hyperbolic_arctangent(y, x)))
ALIAS(__clog10, clog10)
ALIAS(__clog10f, clog10f)

EXPORT number REPLACES(cpow)(number z, number w) { return REPLACES(cexp)(w * REPLACES(clog)(z)); }
EXPORT float complex REPLACES(cpowf)(float complex z, float complex w) { return (float complex)REPLACES(cpow)(z, w); }
TYPE_ALIASES(cpow)

EXPORT double REPLACES(cabs)(number z) { return hypot(creal(z), cimag(z)); }
EXPORT float REPLACES(cabsf)(float complex z) { return REPLACES(hypotf)(crealf(z), cimagf(z)); }
TYPE_ALIASES(cabs)

EXPORT double REPLACES(carg)(number z) { return atan2(cimag(z), creal(z)); }
EXPORT float REPLACES(cargf)(float complex z) { return REPLACES(atan2f)(cimagf(z), crealf(z)); }
TYPE_ALIASES(carg)
