/* Usage: serial VECTORS [all]
 *
 * Runs the conformance cases, the edge cases and the defects of ReproBLAS. `all` adds what valgrind
 * can't follow: other floating-point settings, a sparse mapping of many gigabytes, and aborts. */
#define _GNU_SOURCE
#include <fenv.h>

#include "serial.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#define FLUSH_TO_ZERO 0x8040
#define DENORMAL_MASK 0x100
static uint64_t settings(void) { return _mm_getcsr() & ~0x3fu; }
static void change(uint64_t to) { _mm_setcsr(to); }
#else
#define FLUSH_TO_ZERO (1 << 24)
#define DENORMAL_MASK 0
static uint64_t settings(void) { return __builtin_aarch64_get_fpcr(); }
static void change(uint64_t to) { __builtin_aarch64_set_fpcr(to); }
#endif

char context[64];
long checks;

int every_trap;

static void test_case(const spec_case *c) {
  uint64_t before = settings();
  if (c->op[0] == 'g') {
    test_product(c);
  } else {
    test_bulk(c);
    if (!every_trap) test_steps(c);
  }
  CHECK(settings() == before);
}

static void test_flushed_sum(void) {
#ifdef TYPE_d
  double x[] = {0x1p-1040, 0x1p-1040, 0x1p-1040}, right = 0x3p-1040;
  volatile double first = x[0];
  double plain = first + first, sum = reproBLAS_dsum(3, x, 1);
  CHECK(same(&plain, &(double){0}, 1));
  CHECK(same(&sum, &right, 1));
#endif
}

static void test_settings(const char *vectors) {
  uint64_t usual = settings();
  int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  for (int i = 0; i < 3; i++) {
    CHECK(!fesetround(modes[i]));
    each_case(vectors, test_case);
  }
  fesetround(FE_TONEAREST);
  change(usual | FLUSH_TO_ZERO);
  test_flushed_sum();
  each_case(vectors, test_case);
  change(usual);

  feclearexcept(FE_ALL_EXCEPT);
  if (feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW) < 0) {
    puts("traps are not tested: this CPU has none");
    return;
  }
  each_case(vectors, test_case);
  every_trap = 1;
  feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_ALL_EXCEPT);
  change(settings() & ~DENORMAL_MASK);
  each_case(vectors, test_case);
  fesetenv(FE_DFL_ENV);
}

int main(int argc, char **argv) {
  CHECK(argc >= 2);
  int cases = each_case(argv[1], test_case);
  test_edges();
  test_defects();
  if (argc > 2) {
    test_settings(argv[1]);
    test_far_elements();
    test_refusals();
  }
  printf("%d cases and %ld checks of type %s\n", cases, checks, NAME(t_));
}
