/* Under the launcher: libm's real functions against MPFR, and their errno and flags and the complex
 * functions against glibc's in binary128, which we don't replace. Prints each fault, or "passed". */

#include <complex.h>
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <mpfr.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
/* NumPy reports these. */
#define FLAGS (FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW)

static const double SPECIAL[] = {0,     -0.0,   1,    -1,    0.5,    -0.5,     2,         -2,  -3,
                                 1e-30, -1e-30, 1e30, -1e30, 1e-310, INFINITY, -INFINITY, NAN, 800,
                                 -800,  100,    1e300, -1e-300};
static int faults;

#define fault(...) (faults++ < 40 ? printf(__VA_ARGS__) : 0)

static void *function(const char *name, const char *suffix) {
    char whole[64];
    snprintf(whole, sizeof whole, "%s%s", name, suffix);
    void *found = dlsym(RTLD_DEFAULT, whole);
    if (!found) printf("no %s\n", whole), exit(1);
    return found;
}

static double draw(void) { return ldexp(2 * drand48() - 1, lrand48() % 8 ? lrand48() % 10 - 3 : lrand48() % 120 - 60); }

static bool is_same(double a, double b) { return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b); }

static int log_gamma(mpfr_t result, const mpfr_t x, mpfr_rnd_t mode) { return mpfr_lgamma(result, &(int){0}, x, mode); }

#define ONE(name) {#name, mpfr_##name, NULL}
#define TWO(name) {#name, NULL, mpfr_##name}
static const struct real {
    const char *name;
    int (*unary)(mpfr_t, const mpfr_t, mpfr_rnd_t), (*binary)(mpfr_t, const mpfr_t, const mpfr_t, mpfr_rnd_t);
} REAL[] = {
    ONE(acos),  ONE(acosh), ONE(asin), ONE(asinh), ONE(atan),  ONE(atanh), ONE(cbrt),  ONE(cos), ONE(cosh),
    ONE(erf),   ONE(erfc),  ONE(exp),  ONE(exp10), ONE(exp2),  ONE(expm1), ONE(log),   ONE(log10), ONE(log1p),
    ONE(log2),  ONE(sin),   ONE(sinh), ONE(tan),   ONE(tanh),  TWO(atan2), TWO(hypot), TWO(pow),
    {"tgamma", mpfr_gamma, NULL}, {"lgamma", log_gamma, NULL},
};

static double correctly_rounded(const struct real *f, bool is_float, double x, double y) {
    mpfr_set_emin(is_float ? -148 : -1073);
    mpfr_set_emax(is_float ? 128 : 1024);
    mpfr_t a, b, result;
    mpfr_inits2(is_float ? 24 : 53, a, b, result, NULL);
    mpfr_set_d(a, x, MPFR_RNDN);
    mpfr_set_d(b, y, MPFR_RNDN);
    mpfr_subnormalize(result, f->unary ? f->unary(result, a, MPFR_RNDN) : f->binary(result, a, b, MPFR_RNDN), MPFR_RNDN);
    double rounded = mpfr_get_d(result, MPFR_RNDN);
    mpfr_clears(a, b, result, NULL);
    return rounded;
}

/* A function of one argument ignores a second, in both ABIs. */
static void check_real(const struct real *f, bool is_float, double x, double y) {
    if (is_float) x = (float)x, y = (float)y;
    _Float128 (*wide)(_Float128, _Float128) = function(f->name, "f128");
    void *ours = function(f->name, is_float ? "f" : "");
    double expected = correctly_rounded(f, is_float, x, y);

    errno = 0, feclearexcept(FE_ALL_EXCEPT);
    _Float128 reference = wide(x, y);
    int expected_error = errno, expected_flags = fetestexcept(FLAGS);
    if (isinf(expected) && !isinf(reference)) expected_error = ERANGE, expected_flags |= FE_OVERFLOW;

    errno = 0, feclearexcept(FE_ALL_EXCEPT);
    double found = is_float ? ((float (*)(float, float))ours)(x, y) : ((double (*)(double, double))ours)(x, y);
    int error = errno, flags = fetestexcept(FLAGS);
    /* C lets an underflow set errno or not. */
    bool underflows = fabs(expected) <= (is_float ? FLT_MIN : DBL_MIN) && error != EDOM;
    if (!is_same(found, expected) || flags != expected_flags || (error != expected_error && !underflows))
        fault("%s%s(%a, %a) = %a, errno %d, flags %d; not %a, %d, %d\n", f->name, is_float ? "f" : "", x, y, found,
              error, flags, expected, expected_error, expected_flags);
}

/* R's NA is a NaN whose low word is 1954, and R counts on libm to pass it on. */
static void check_missing(const struct real *f) {
    union { unsigned long bits; double value; } na = {0x7ff00000000007a2}, found;
    double (*ours)(double, double) = function(f->name, "");
    for (int place = 0; place < (f->unary ? 1 : 2); place++) {
        found.value = place ? ours(0.5, na.value) : ours(na.value, 0.5);
        if (!isnan(found.value) || (unsigned)found.bits != 1954) fault("%s loses NA\n", f->name);
    }
}

static bool is_near(double found, _Float128 reference, bool is_float) {
    double expected = is_float ? (float)reference : (double)reference;
    if (expected == 0 || !isfinite(expected)) return is_same(found, expected);
    return fabs(found - expected) <= fabs(expected) * (is_float ? FLT_EPSILON : 4 * DBL_EPSILON);
}

static void check_complex(const char *name, bool is_float, double x, double y) {
    if (is_float) x = (float)x, y = (float)y;
    void *ours = function(name, is_float ? "f" : "");
    _Complex _Float128 (*wide)(_Complex _Float128) = function(name, "f128"), expected = wide(CMPLXF128(x, y));
    double complex found = is_float ? ((float complex (*)(float complex))ours)(CMPLXF(x, y))
                                    : ((double complex (*)(double complex))ours)(CMPLX(x, y));
    if (!is_near(creal(found), __real__ expected, is_float) || !is_near(cimag(found), __imag__ expected, is_float))
        fault("%s%s(%a, %a) = %a, %a; not %a, %a\n", name, is_float ? "f" : "", x, y, creal(found), cimag(found),
              (double)__real__ expected, (double)__imag__ expected);
}

static void check_the_rest(double x) {
    double s, c;
    float sf, cf;
    sincos(x, &s, &c), sincosf(x, &sf, &cf);
    if (!is_same(s, sin(x)) || !is_same(c, cos(x)) || !is_same(sf, sinf(x)) || !is_same(cf, cosf(x)))
        fault("sincos(%a)\n", x);
    /* At a pole but 0, the sign of Γ is not specified. */
    if (!isfinite(x) || fabs(x) > 100 || (x < 0 && x == floor(x))) return;

    int sign, expected;
    lgammaf128_r(x, &expected);
    signgam = 7;
    double value = lgamma_r(x, &sign);
    if (sign != expected || signgam != 7 || value != lgamma(x) || signgam != expected) fault("the sign of Γ(%a)\n", x);
    if (!is_same(j1(x), j1f128(x)) || !is_same(yn(2, x), ynf128(2, x))) fault("Bessel functions of %a\n", x);
    double complex z = CMPLX(x, 0.75), power = cpow(z, 2);
    if (cabs(z) != hypot(x, 0.75) || carg(z) != atan2(0.75, x) || cabs(power - z * z) > 1e-14 * cabs(power))
        fault("cabs, carg or cpow of %a\n", x);
}

int main(void) {
    static const char *const COMPLEX[] = {"csqrt", "cexp",  "clog",  "clog10", "csin",  "csinh",  "ccos",  "ccosh",
                                          "ctan",  "ctanh", "casin", "casinh", "cacos", "cacosh", "catan", "catanh"};
    for (int is_float = 0; is_float < 2; is_float++) {
        for (const struct real *f = REAL; f < REAL + COUNT(REAL); f++) {
            for (size_t i = 0; i < COUNT(SPECIAL); i++)
                for (size_t j = 0; j < (f->unary ? 1 : COUNT(SPECIAL)); j++) check_real(f, is_float, SPECIAL[i], SPECIAL[j]);
            for (int i = 0; i < 1000; i++) check_real(f, is_float, draw(), draw());
            if (!is_float) check_missing(f);
        }
        for (const char *const *name = COMPLEX; name < COMPLEX + COUNT(COMPLEX); name++) {
            for (size_t i = 0; i < COUNT(SPECIAL); i++)
                for (size_t j = 0; j < COUNT(SPECIAL); j++) check_complex(*name, is_float, SPECIAL[i], SPECIAL[j]);
            for (int i = 0; i < 500; i++) {
                double angle = draw();
                check_complex(*name, is_float, draw(), draw());
                check_complex(*name, is_float, cos(angle), sin(angle));
            }
        }
    }
    for (size_t i = 0; i < COUNT(SPECIAL); i++) check_the_rest(SPECIAL[i]);
    for (int i = 0; i < 300; i++) check_the_rest(draw());
    if (!faults) puts("passed");
    return faults != 0;
}
