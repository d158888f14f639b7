/* The inputs on which ReproBLAS 2.1 is wrong. Those of its MPI operations are in ../mpi/ranks.c,
 * and its illegal folds in refusals.c. */
#include <sys/mman.h>
#include <unistd.h>

#include "serial.h"

#if PARTS == 2
static void test_complex(void) {
  int n = DOUBLE ? 4096 : 1024;
  word *x = new_words(2 * n), got[2], one[2] = {1, 0}, zero[2] = {0, 0};
  for (int i = 0; i < 2 * n; i++) x[i] = DOUBLE ? 0.6 : 40;
  FN(reproBLAS_, t_, dotc_sub)(n, x, 1, x, 1, got);
  CHECK(got[0] == (DOUBLE ? 2949.12 : 3276800) && got[1] == 0);
  free(x);

  word i[2] = {0, 1}, two[2] = {2, 0}, ones[4] = {1, 0, 1, 0};
  FN(reproBLAS_, t_, gemm)('c', 't', 'n', 1, 1, 1, two, i, 1, one, 1, zero, got, 1);
  CHECK(got[0] == 0 && got[1] == 2);
  FN(reproBLAS_, t_, gemv)('c', 'c', 2, 1, one, ones, 2, ones, 1, zero, got, 1);
  CHECK(got[0] == 2 && got[1] == 0);

  /* A fused product would leave its rounding error in the real part. */
  word alpha[2] = {1.1, 1.1};
  FN(reproBLAS_r, t_, gemv)(6, 'r', 'n', 1, 1, alpha, one, 1, alpha, 1, zero, got, 1);
  CHECK(got[0] == 0);

  word z[2] = {1.1, -0.3}, words[24] = {0};
  FN(binned_, t_, m, t_, conv)(3, z, words, 2, words + 12, 2);
  FN(binned_, t_, t_, mconv_sub)(3, words, 2, words + 12, 2, got);
  CHECK(same(got, z, 2));

  /* Rescaling reaches every level of one part when the other is empty. */
  word step = ldexp(1, WIDTH), real[6], state[12];
  FN(binned_, r_, b, r_, conv)(3, z[0], real);
  FN(binned_, t_, b, r_, bset)(3, real, state);
  FN(binned_, t_, m, r_, rescale)(3, step, 1, state, 1, state + 6, 1);
  FN(binned_, r_, b, r_, conv)(3, z[0] / step / step, real);
  for (int at = 0; at < 6; at++) CHECK(state[2 * at] == real[at]);

  /* Nor does it stop at a part that is zero or Inf, or at the zeros between strided words. */
  word others[] = {0, INFINITY, 1};
  for (int other = 0; other < 3; other++) {
    int inc = other == 2 ? 2 : 1, part = other == 0;
    word terms[2], spaced[24] = {0};
    terms[part] = z[0];
    terms[1 - part] = others[other];
    FN(binned_, t_, m, t_, conv)(3, terms, spaced, inc, spaced + 6 * inc, inc);
    FN(binned_, t_, m, r_, rescale)(3, step * step, 1, spaced, inc, spaced + 6 * inc, inc);
    FN(binned_, r_, b, r_, conv)(3, z[0] / step / step / step / step, real);
    for (int at = 0; at < 6; at++) CHECK(spaced[2 * inc * at + part] == real[at]);
  }
}
#else
static void test_real(void) {
  word extremes[] = {FORMAT(MAX), FORMAT(MAX), -INFINITY}, state[6] = {0}, other[6] = {0};
  CHECK(FN(reproBLAS_, t_, sum)(3, extremes, 1) == -INFINITY);
  CHECK(isnan(FN(binnedBLAS_, t_, amax)(3, (word[]){5, 1, NAN}, 1)));

  word large = ldexp(1, DOUBLE ? 520 : 70);
  word scale = FN(binnedBLAS_, t_, b, t_, ssq)(3, 1, extremes + 2, 1, 0, state);
  word other_scale = FN(binnedBLAS_, t_, b, t_, ssq)(3, 1, &large, 1, 0, other);
  scale = FN(binned_, t_, b, t_, baddsq)(3, other_scale, other, scale, state);
  CHECK(scale == 1 && FN(binned_, t_, t_, bconv)(3, state) == INFINITY);

  /* The square of this ratio of scales overflows. */
  word ratio = ldexp(1, DOUBLE ? 520 : 65), terms[] = {FORMAT(MAX) / ratio, INFINITY};
  for (int i = 0; i < 2; i++) {
    FN(binned_, t_, b, t_, conv)(3, terms[i], state);
    FN(binned_, t_, m, t_, rescale)(3, ratio, 1, state, 1, state + 3, 1);
    CHECK(FN(binned_, t_, t_, bconv)(3, state) == terms[i] / ratio / ratio);
  }

  /* One deposit can take a primary so high that two of them leave their binade. */
  FN(binned_, t_, b, t_, conv)(3, -1, state);
  FN(binned_, t_, b, t_, deposit)(3, 2, state);
  memcpy(other, state, sizeof state);
  FN(binned_, t_, b, t_, badd)(3, other, state);
  CHECK(FN(binned_, t_, t_, bconv)(3, state) == 2);

  CHECK(FN(binned_, t_, bbound)(3, -1, 1, 0) == 0);

  /* Doubling is exact until the carries are full. From then on it must be NaN. */
  word right = 1;
  FN(binned_, t_, b, t_, conv)(3, right, state);
  while (FN(binned_, t_, t_, bconv)(3, state) == right && isfinite(right)) {
    FN(binned_, t_, b, t_, badd)(3, state, state);
    right *= 2;
  }
  CHECK(right > LIMIT(CAPACITY) && isnan(FN(binned_, t_, t_, bconv)(3, state)));

#if DOUBLE
  double tiny = 0x1p-1057, sum = reproBLAS_dsum(1000, &tiny, 0);
  CHECK(sum != 1000 * tiny && binned_dbbound(3, 1000, tiny, sum) >= fabs(sum - 1000 * tiny));
  CHECK(binned_dbbound(32, 1, 0x1p1000, 0) == 0x1p-240 && isnan(binned_dbbound(3, 1, NAN, 1)));
  CHECK(binned_ufp(1e300) == 0x1p996);
#endif
}
#endif

void test_defects(void) {
#if PARTS == 2
  test_complex();
#else
  test_real();
#endif
}

/* Offsets past 2^31 elements. Only the pages that hold elements are accessible. */
void test_far_elements(void) {
  enum { N = 1024, STRIDE = 1 << 23 };
  size_t step = (size_t)STRIDE * PARTS;
  word *x = mmap(NULL, N * step * sizeof(word), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(x != MAP_FAILED);
  for (int i = 0; i < N; i++) {
    CHECK(!mprotect(x + i * step, sysconf(_SC_PAGESIZE), PROT_READ | PROT_WRITE));
    x[i * step] = i;
  }
  word got[PARTS], one[2] = {1, 0}, zero[2] = {0, 0}, total = N * (N - 1) / 2;
  INTO(got, FN(reproBLAS_, t_, sum), N, x, STRIDE);
  CHECK(got[0] == total);
  INTO(got, FN(binnedBLAS_, t_, amax), N, x + (N - 1) * step, -STRIDE);
  CHECK(got[0] == N - 1);
  FN(reproBLAS_, t_, gemv)('r', 't', N, 1, ARG(one), x, STRIDE, one, 0, ARG(zero), got, 1);
  CHECK(got[0] == total);
  munmap(x, N * step * sizeof(word));
}
