/* Prints the program's own arithmetic, which linking our archives must not change. */
#include <complex.h>
#include <math.h>
#include <stdio.h>

int main(void) {
  for (volatile int i = 1; i <= 100; i++) {
    double complex quotient = (i + 0.1 * I) / (0.7 + sin(i) * I);
    printf("%a %a %a\n", creal(quotient), cimag(quotient), cbrt(i));
  }
}
