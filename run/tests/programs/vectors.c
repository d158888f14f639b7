/* Built with -ffast-math, so that its loops call libmvec. Prints how many results differ from the scalar ones. */

#include <math.h>
#include <stdio.h>

enum { N = 4096 };

#define COMPARE(type, name, ...)                                              \
    {                                                                         \
        static type x[N], y[N], result[N];                                    \
        typeof(name) *volatile scalar = name;                                 \
        for (int i = 0; i < N; i++) x[i] = (i + 1) / 512.0, y[N - 1 - i] = x[i]; \
        __asm__ volatile("" : : "r"(x), "r"(y) : "memory");                   \
        for (int i = 0; i < N; i++) result[i] = name(__VA_ARGS__);            \
        for (int i = 0; i < N; i++) differ += result[i] != scalar(__VA_ARGS__); \
    }

int main(void) {
    int differ = 0;
    COMPARE(double, exp, x[i])
    COMPARE(double, sin, x[i])
    COMPARE(double, pow, x[i], y[i])
    COMPARE(float, logf, x[i])
    COMPARE(float, powf, x[i], y[i])
    printf("%d\n", differ);
}
