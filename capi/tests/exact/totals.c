/* The accumulator and the array of sums, from C. */
#define _GNU_SOURCE
#include <reproblas_exact.h>

#include "check.h"

typedef reproblas_exact_accumulator accumulator;

/* Huge terms that cancel in pairs, and between them N / 3 ones. */
enum { N = 3000 };
static double x[N];
static float floats[N];

static void fill(void) {
  for (int i = 0; i < N; i++) {
    x[i] = i % 3 == 1 ? 1 : (1 - i % 3) * 0x1p900 * (1 + i / 3);
    floats[i] = i % 3 == 1 ? 1 : (1 - i % 3) * 0x1p100f * (1 + i / 3);
  }
}

static void check_bytes(const accumulator *s, const accumulator *t) {
  char a[REPROBLAS_EXACT_BYTES], b[REPROBLAS_EXACT_BYTES];
  CHECK(reproblas_exact_to_bytes(s, a, sizeof a) == sizeof a && reproblas_exact_to_bytes(t, b, sizeof b) == sizeof b);
  CHECK(!memcmp(a, b, sizeof a));
}

static void any_split(void) {
  accumulator whole = REPROBLAS_EXACT_ZERO;
  reproblas_exact_dadd_sum(&whole, N, x, 1);
  CHECK(same(reproblas_exact_dvalue(&whole), N / 3));
  for (int split = 0; split < 400; split += split % 128 > 125 || split % 128 < 2 ? 1 : 31) {
    accumulator a = REPROBLAS_EXACT_ZERO, b = REPROBLAS_EXACT_ZERO, c = REPROBLAS_EXACT_ZERO;
    for (int i = 0; i < N; i++) reproblas_exact_dadd(i < split ? &b : &a, x[i]);
    reproblas_exact_merge(&a, &b);
    check_bytes(&a, &whole);
    reproblas_exact_sadd_sum(&c, split, floats, 1);
    reproblas_exact_sadd_sum(&c, N - split, floats + split, 1);
    check_bytes(&c, &whole);
  }
  accumulator s = REPROBLAS_EXACT_ZERO, pair[2] = {REPROBLAS_EXACT_ZERO, REPROBLAS_EXACT_ZERO};
  reproblas_exact_dadd(&s, 0.5);
#pragma omp parallel for num_threads(3) schedule(dynamic, 7) reduction(+ : s, pair[:2])
  for (int i = 0; i < N; i++) {
    reproblas_exact_dadd(&s, x[i]);
    reproblas_exact_sadd(&pair[i % 3 == 1], floats[i]);
  }
  CHECK(same(reproblas_exact_dvalue(&s), N / 3 + 0.5) && same(reproblas_exact_dvalue(&pair[0]), 0));
  check_bytes(&pair[1], &whole);
}

static void steps(void) {
  accumulator s = REPROBLAS_EXACT_ZERO, empty = REPROBLAS_EXACT_ZERO;
  /* A zero is +0, whatever its terms. */
  const double zero = 0, minus_one = -1;
  reproblas_exact_dadd_product(&s, zero, minus_one);
  reproblas_exact_negate(&s);
  CHECK(same(reproblas_exact_dvalue(&s), 0) && same(reproblas_exact_dvalue(&empty), 0));
  CHECK(same(reproblas_exact_dsum(0, NULL, 1), 0) && same(reproblas_exact_ddot(1, &zero, 1, &minus_one, 1), 0));
  /* Rounding through a double would lose the last term, and then round down. */
  reproblas_exact_sadd(&s, 1);
  reproblas_exact_dadd(&s, 0x1p-24);
  reproblas_exact_sadd(&s, 0x1p-149f);
  CHECK(same_float(reproblas_exact_svalue(&s), 0x1.000002p0f));
  reproblas_exact_merge(&s, &s);
  reproblas_exact_negate(&s);
  CHECK(same_float(reproblas_exact_svalue(&s), -0x1.000002p1f));

  for (int power = -2000; power <= 2130; power += 59) {
    accumulator scaled = s;
    reproblas_exact_scale(&scaled, power);
    if (abs(power) < 1000) CHECK(same(reproblas_exact_dvalue(&scaled), __builtin_ldexp(-0x1.000001p1, power)));
    reproblas_exact_scale(&scaled, -power);
    check_bytes(&scaled, &s);
  }

  char bytes[REPROBLAS_EXACT_BYTES] = "";
  accumulator read = REPROBLAS_EXACT_ZERO;
  CHECK(reproblas_exact_to_bytes(&s, bytes, sizeof bytes - 1) == sizeof bytes && !bytes[0]);
  reproblas_exact_to_bytes(&s, bytes, sizeof bytes);
  reproblas_exact_dadd(&read, 7);
  CHECK(strstr(reproblas_exact_from_bytes(&read, bytes, 551), "551") && same(reproblas_exact_dvalue(&read), 7));
  CHECK(!reproblas_exact_from_bytes(&read, bytes, sizeof bytes));
  check_bytes(&read, &s);

  reproblas_exact_clear(&s);
  reproblas_exact_dadd(&s, 1);
  reproblas_exact_dadd(&s, -1);
  reproblas_exact_negate(&s);
  reproblas_exact_scale(&s, 1 << 30);
  check_bytes(&s, &empty);
}

/* Products of every size, whose errors matter, one at a time and as a dot product. */
static void products(void) {
  accumulator singly = REPROBLAS_EXACT_ZERO, whole = REPROBLAS_EXACT_ZERO;
  static double factors[N + 1];
  uint64_t bits = 1;
  for (int i = 0; i <= N; i++) {
    bits = bits * 6364136223846793005u + 1442695040888963407u;
    uint64_t finite = i % 50 == 0 ? 0 : (bits >> 52 & 0x7ff) == 0x7ff ? bits >> 12 : bits;
    memcpy(&factors[i], &finite, sizeof finite);
  }
  for (int i = 0; i < N; i++) {
    reproblas_exact_dadd_product(&singly, factors[i], factors[i + 1]);
    if (i % 100 == 0) reproblas_exact_dadd(&singly, 0);
  }
  reproblas_exact_dadd_dot(&whole, N, factors, 1, factors + 1, 1);
  check_bytes(&singly, &whole);
  reproblas_exact_dadd_product(&singly, 0x1p-900, -__builtin_inf());
  CHECK(same(reproblas_exact_dvalue(&singly), -__builtin_inf()));
}

static void sums(void) {
  static int32_t narrow[N];
  static int64_t wide[N];
  for (int i = 0; i < N; i++) wide[i] = narrow[i] = i / 3 % 2 * 2;
  reproblas_exact_sums *a = reproblas_exact_sums_new(3), *b = reproblas_exact_sums_new(0);
  reproblas_exact_sums_dvalues(b, 0, NULL);
  SUCCEEDS(reproblas_exact_sums_dadd_at(a, 4, narrow, x));
  SUCCEEDS(reproblas_exact_sums_dadd_at_64(a, N - 4, wide + 4, x + 4));
  SUCCEEDS(reproblas_exact_sums_sadd_at(a, N - 5, narrow + 5, floats + 5));
  SUCCEEDS(reproblas_exact_sums_sadd_at_64(a, 5, wide, floats));
  SUCCEEDS(reproblas_exact_sums_dadd(a, 3, (double[]){1, 9, 0x1p-1074, 9, 2}, 2));
  SUCCEEDS(reproblas_exact_sums_sadd(a, 3, (float[]){4, 0, 8} + 2, -1));

  size_t size = reproblas_exact_sums_to_bytes(a, NULL, 0);
  char *bytes = malloc(size);
  CHECK(reproblas_exact_sums_to_bytes(a, bytes, size) == size);
  CHECK(reproblas_exact_sums_from_bytes(b, bytes, size - 1) && reproblas_exact_sums_size(b) == 0);
  CHECK(!reproblas_exact_sums_from_bytes(b, bytes, size) && reproblas_exact_sums_size(b) == 3);
  reproblas_exact_sums *c = reproblas_exact_sums_copy(b);
  SUCCEEDS(reproblas_exact_sums_merge(b, b));
  SUCCEEDS(reproblas_exact_sums_merge(b, a));

  double values[3];
  float rounded[3];
  reproblas_exact_sums_dvalues(b, 3, values);
  reproblas_exact_sums_svalues(c, 3, rounded);
  CHECK(same(values[0], N + 27) && same(values[1], 0x3p-1074) && same(values[2], N + 18));
  CHECK(same_float(rounded[0], N / 3 + 9) && same_float(rounded[1], 0));
  free(bytes);
  for (int i = 0; i < 4; i++) reproblas_exact_sums_free((reproblas_exact_sums *[]){a, b, c, NULL}[i]);
}

int main(void) {
  fill();
  set_mode();
  any_split();
  steps();
  products();
  sums();
  check_mode_is_kept();
}
