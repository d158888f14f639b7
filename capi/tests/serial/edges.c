/* The conventions of ReproBLAS at the edges, and the functions that no conformance case reaches. */
#include <unistd.h>

#include "serial.h"

#define SIZE (6 * PARTS)
#define SUM(n, x, state) FN(binnedBLAS_, t_, b, t_, sum)(3, n, x, 1, state)
#define MERGE FN(binned_, t_, b, t_, badd)

static const word ONE[2] = {1, 0}, ZERO[2] = {0, 0};

static word real_value(const word *state) {
  word value[PARTS];
  INTO(value, FN(binned_, t_, t_, bconv), 3, state);
  return value[0];
}

static void test_increments(void) {
  word x[3 * PARTS] = {[0] = 1, [PARTS] = 10, [2 * PARTS] = 100}, got[PARTS];
  INTO(got, FN(reproBLAS_, t_, sum), 2, x + PARTS, -1);
  CHECK(got[0] == 11);
  INTO(got, FN(reproBLAS_, t_, dot_), 3, x + PARTS, 0, x + 2 * PARTS, -1);
  CHECK(got[0] == 1110);
  for (int n = -1; n <= 0; n++) {
    INTO(got, FN(reproBLAS_, t_, dot_), n, NULL, 1, NULL, 1);
    CHECK(same(got, ZERO, PARTS));
    INTO(got, FN(binnedBLAS_, t_, amax), n, NULL, 1);
    CHECK(same(got, ZERO, PARTS));
    CHECK(FN(reproBLAS_, n_, nrm2)(n, NULL, 1) == 0);
    FN(binned_, t_, b, t_, baddv)(3, n, NULL, 1, NULL, 1);
    FN(reproBLAS_, t_, gemm)('r', 'n', 'n', n, n, n, ARG(ONE), NULL, 0, NULL, 0, ARG(ONE), NULL, 0);
    FN(reproBLAS_, t_, gemv)('r', 'n', 3, n, ARG(ONE), NULL, 0, NULL, 1, ARG(ZERO), x, 1);
    CHECK(x[0] == 1);
  }
}

/* Negative terms take a primary below its offset, where it stays until a renormalisation. */
static void test_unnormalised(void) {
  word x[101 * PARTS], raw[SIZE] = {0}, hundred[SIZE] = {0}, more[SIZE] = {0}, state[SIZE];
  for (int i = 0; i < 101 * PARTS; i++) x[i] = -1 - i / (word)101;
  SUM(100, x, hundred);
  SUM(101, x, more);
  FN(binned_, t_, b, r_, update)(3, 3, raw);
  for (int i = 0; i < 100; i++) FN(binned_, t_, b, t_, deposit)(3, ARG(x + PARTS * i), raw);
  CHECK(!same(raw, hundred, SIZE));
  CHECK(fabs(real_value(raw) / real_value(hundred) - 1) <= 2 * FORMAT(EPSILON));

  const word *last = x + 100 * PARTS;
  SUM(0, NULL, memcpy(state, raw, sizeof raw));
  CHECK(same(state, hundred, SIZE));
  SUM(1, last, memcpy(state, raw, sizeof raw));
  CHECK(same(state, more, SIZE));
  memcpy(state, raw, sizeof raw);
  FN(binnedBLAS_, t_, b, t_, gemv)(3, 'r', 'n', 1, 1, ARG(ONE), last, 1, ONE, 1, state, 1);
  CHECK(same(state, more, SIZE));
  FN(binned_, t_, b, t_, conv)(3, ARG(last), state);
  MERGE(3, raw, state);
  CHECK(same(state, more, SIZE));

  /* A merge with an empty state renormalises nothing, on either side. */
  word array[5][SIZE] = {{0}}, raws[5][SIZE];
  for (int i = 0; i < 5; i++) memcpy(raws[i], raw, sizeof raw);
  FN(binned_, t_, b, t_, baddv)(3, 5, *raws, 1, *array, 1);
  MERGE(3, (word[SIZE]){0}, array[4]);
  CHECK(!memcmp(array, raws, sizeof raws));
}

/* A whole endurance of deposits takes a primary so high that two of them leave their binade. */
static void test_full_primaries(void) {
  word large = ldexp(15, FORMAT(MAX_EXP) % WIDTH - 4), full[SIZE] = {0}, right[SIZE] = {0};
  word x[2] = {large, large};
  SUM(1, x, full);
  for (int i = 1; i < 2 * LIMIT(ENDURANCE); i++) {
    if (i == LIMIT(ENDURANCE)) FN(binned_, t_, brenorm)(3, full);
    FN(binned_, t_, b, t_, deposit)(3, ARG(x), full);
  }
  FN(binnedBLAS_, t_, b, t_, sum)(3, 4 * LIMIT(ENDURANCE), x, 0, right);

  word from[5][SIZE], into[5][SIZE];
  for (int i = 0; i < 5; i++) memcpy(from[i], full, sizeof full);
  memcpy(into, from, sizeof from);
  FN(binned_, t_, b, t_, baddv)(3, 5, *from, 1, *into, 1);
  for (int i = 0; i < 5; i++) CHECK(same(into[i], right, SIZE));
  MERGE(3, from[0], full);
  CHECK(same(full, right, SIZE));
}

static void test_shared_memory(void) {
  word states[7][SIZE];
  for (int i = 0; i < 7; i++) FN(binned_, t_, b, t_, conv)(3, ARG(ONE), states[i]);
  MERGE(3, states[0], states[0]);
  FN(binned_, t_, b, t_, baddv)(3, 6, states[0], 1, states[1], 1);
  CHECK(real_value(states[6]) == 8);

  word a[4 * PARTS] = {[0] = 1, [PARTS] = 2, [2 * PARTS] = 3, [3 * PARTS] = 4};
  word x[2 * PARTS] = {[0] = 1, [PARTS] = 10};
  FN(binnedBLAS_, t_, b, t_, gemv)(3, 'r', 'n', 2, 2, ARG(ONE), a, 2, x, 1, states[0], 0);
  CHECK(real_value(states[0]) == 2 + 21 + 43);
  FN(binnedBLAS_, t_, b, t_, gemv)(3, 'r', 'n', 2, 2, ARG(ONE), a, 2, x, 1, states[6], -1);
  CHECK(real_value(states[6]) == 8 + 21 && real_value(states[5]) == 7 + 43);
  word y[2 * PARTS] = {100};
  FN(reproBLAS_, t_, gemv)('r', 'n', 2, 2, ARG(ONE), a, 2, x, 1, ARG(ONE), y, 0);
  CHECK(y[0] == 143 && y[PARTS] == 0);
  FN(reproBLAS_, t_, gemv)('r', 'n', 2, 2, ARG(ONE), a, 2, x, 1, ARG(ZERO), y + PARTS, -1);
  CHECK(y[0] == 43 && y[PARTS] == 21);
  FN(reproBLAS_, t_, gemv)('r', 'n', 2, 2, ARG(ONE), a, 2, x, 1, ARG(ONE), x, 1);
  CHECK(x[0] == 22 && x[PARTS] == 53);
  FN(reproBLAS_, t_, gemm)('r', 'n', 'n', 2, 2, 2, ARG(ONE), a, 2, a, 2, ARG(ZERO), a, 2);
  CHECK(a[0] == 7 && a[PARTS] == 10 && a[2 * PARTS] == 15 && a[3 * PARTS] == 22);
}

/* The largest word, or a NaN, in every position of every length around the loop's blocks. */
static void test_amax(void) {
  for (int n = 1; n <= 70; n++) {
    word *x = new_words(PARTS * n), *y = new_words(PARTS * n), got[PARTS];
    for (int at = 0; at < PARTS * n; at++) {
      int part = at % PARTS, other = PARTS - 1 - part;
      for (int i = 0; i < PARTS * n; i++) x[i] = i == at ? -8 : 1, y[i] = i % PARTS ? 3 : -2;
      word *far_x = spread(x, n);
      INTO(got, FN(binnedBLAS_, t_, amax), n, x, 1);
      CHECK(got[part] == 8 && (PARTS == 1 || got[other] == 1));
      INTO(got, FN(binnedBLAS_, t_, amaxm), n, x, 1, y, 1);
      CHECK(got[part] == 16 && (PARTS == 1 || got[other] == 24));
      INTO(got, FN(binnedBLAS_, t_, amaxm), n, SPREAD(far_x, n), y, 1);
      CHECK(got[part] == 16 && (PARTS == 1 || got[other] == 24));
      x[at] = NAN;
      INTO(got, FN(binnedBLAS_, t_, amax), n, x, 1);
      CHECK(isnan(got[part]) && (PARTS == 1 || got[other] == 1));
      free(far_x);
    }
    free(x), free(y);
  }
}

static void test_bins(void) {
  CHECK(LIMIT(MAXFOLD) == LIMIT(MAXINDEX) + 1);
  CHECK(LIMIT(ENDURANCE) == 1 << (FORMAT(MANT_DIG) - WIDTH - 2));
  CHECK(LIMIT(CAPACITY) == LIMIT(ENDURANCE) * (1.0 / FORMAT(EPSILON) - 1));
  CHECK(binned_DMCOMPRESSION == 0x1p-14 && binned_SMCOMPRESSION == 0x1p-12);
  CHECK(binned_sbsbze(4) == 32 && binned_ufpf(-5) == 4 && binned_ufp(0x1p-1030) == 0);
  for (int index = 0; index <= LIMIT(MAXINDEX); index++) {
    word largest = ldexp(0.5, FORMAT(MAX_EXP) - WIDTH * index), state[SIZE] = {0};
    CHECK(FN(binned_, r_, index)(-largest) == index);
    strided s = new_strided(3, PARTS);
    FN(binned_, t_, m, r_, update)(3, largest, STRIDED(s));
    const word *bins = FN(binned_, r_, mbins)(index);
    for (int i = 0; i < 3 * PARTS; i++) state[i] = bins[i / PARTS];
    CHECK(strided_was(s, state));
    CHECK(FN(binned_, r_, mindex)(state) == index && FN(binned_, r_, mindex0)(state) == !index);
    CHECK(FN(binned_, t_, mdenorm)(3, state) == (index >= (DOUBLE ? 47 : 15)));
  }
  double dropped = ldexp(8 * 1000, -2 * WIDTH);
  CHECK(FN(binned_, r_, bbound)(3, 1000, -8, 0) == dropped);
#if !DOUBLE
  CHECK(binned_sbbound(2, 1 << 14, 0, 0) == FLT_MIN);
#endif
  CHECK(fabs(FN(binned_, r_, bbound)(3, 0, 8, -1) / (7 * FORMAT(EPSILON)) - 1) < 0.01);
}

static void test_scales(void) {
  word step = ldexp(1, WIDTH), x[2] = {3, 5}, lower[2], state[SIZE], right[SIZE];
  CHECK(FN(binned_, r_, scale)(3) == 1 && FN(binned_, r_, scale)(-3 * step) == step);
  CHECK(FN(binned_, r_, scale)(INFINITY) == FN(binned_, r_, scale)(FORMAT(MAX)));
  for (int part = 0; part < 2; part++) lower[part] = x[part] / step / step;
  FN(binned_, t_, b, t_, conv)(3, ARG(x), state);
  FN(binned_, t_, b, t_, conv)(3, ARG(lower), right);
  FN(binned_, t_, m, r_, rescale)(3, step, 1, state, 1, state + SIZE / 2, 1);
  CHECK(same(state, right, SIZE));

  /* An empty state may come with any scale. */
  word squares[6] = {0};
  CHECK(FN(binnedBLAS_, r_, b, t_, ssq)(3, 1, x, 1, 1000, squares) == 1);
  CHECK(FN(binned_, r_, r_, bconv)(3, squares) == (PARTS == 1 ? 9 : 34));
#if PARTS == 2
  strided s = new_strided(3, PARTS);
  FN(binned_, t_, m, t_, conv)(3, x, STRIDED(s));
  FN(binned_, t_, m, r_, mset)(3, squares, 1, squares + 3, 1, STRIDED(s));
  FN(binned_, t_, b, r_, bset)(3, squares, state);
  for (int i = 0; i < 6; i++) CHECK(state[2 * i] == squares[i] && state[2 * i + 1] == 0);
  CHECK(strided_was(s, state));
#endif
}

static void test_print(void) {
  word state[4 * PARTS] = {0};
  for (int part = 0; part < PARTS; part++) state[part] = 13, state[PARTS + part] = 6;
  state[2 * PARTS] = -1;
  FILE *file = tmpfile();
  fflush(stdout);
  int saved = dup(STDOUT_FILENO);
  dup2(fileno(file), STDOUT_FILENO);
  printf("<");
  FN(binned_, t_, bprint)(2, state);
  FN(binned_, t_, mprint)(2, state + PARTS, 0, state + 3 * PARTS, 0);
  fflush(stdout);
  dup2(saved, STDOUT_FILENO);
  close(saved);
  char text[200] = {0};
  rewind(file);
  CHECK(fread(text, 1, sizeof text - 1, file) > 0);
  fclose(file);
#if PARTS == 1
#define LOW "(2^3: 0 #0 =0)\n"
  CHECK(!strcmp(text, "<(2^4: 1 #-1 =-1)\n" LOW LOW LOW));
#else
#define LOW "(2^3: 0 #0 =0| 2^3: 0 #0 =0)\n"
  CHECK(!strcmp(text, "<(2^4: 1 #-1 =-1| 2^4: 1 #0 =1)\n" LOW LOW LOW));
#endif
}

void test_edges(void) {
  test_increments();
  test_unnormalised();
  test_full_primaries();
  test_shared_memory();
  test_amax();
  test_bins();
  test_scales();
  test_print();
}
