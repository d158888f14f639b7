/* What the tests of the correctly rounded functions share. */
#ifndef CHECK_H
#define CHECK_H

#include <fenv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                   \
  do {                                                                     \
    if (!(condition)) {                                                    \
      fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
      exit(1);                                                             \
    }                                                                      \
  } while (0)

#define SUCCEEDS(call) CHECK((call) == REPROBLAS_EXACT_OK)

/* By bits, since == can't tell a subnormal from zero under flush-to-zero. */
static inline int same(double a, double b) { return !memcmp(&a, &b, sizeof a); }
static inline int same_float(float a, float b) { return !memcmp(&a, &b, sizeof a); }

/* With HOSTILE set, rounds upwards and traps. Linking with -Ofast adds flush-to-zero. */
static inline void set_mode(void) {
  if (!getenv("HOSTILE")) return;
  CHECK(!fesetround(FE_UPWARD));
  /* Many ARM CPUs have no traps. */
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW);
}

static inline void check_mode_is_kept(void) { CHECK(fegetround() == (getenv("HOSTILE") ? FE_UPWARD : FE_TONEAREST)); }

#endif
