/* The level-1 conformance cases, by every route that the interface offers. */
#include "serial.h"

#define IS(name) (!strcmp(c->op, name))
#define VALUE_IS(got) CHECK(same(got, c->value.words, c->value.len))

/* Rounded at the given fold and at the default one, into a packed state, and into a strided one. */
#define ROUTES(store, rounded, plain, packed, loose, parts, dense, sparse) \
  do {                                                                     \
    store(got, rounded, fold, n, UNPACK dense);                            \
    VALUE_IS(got);                                                         \
    store(got, plain, n, UNPACK sparse);                                   \
    if (fold == 3) VALUE_IS(got);                                          \
    word *state = new_words(c->state.len);                                 \
    packed(fold, n, UNPACK dense, state);                                  \
    CHECK(same(state, c->state.words, c->state.len));                      \
    strided s = new_strided(fold, parts);                                  \
    loose(fold, n, UNPACK sparse, STRIDED(s));                             \
    CHECK(strided_was(s, state));                                          \
    free(state);                                                           \
  } while (0)
#define UNPACK(...) __VA_ARGS__
#define REAL_INTO(p, function, ...) (*(p) = function(__VA_ARGS__))

/* Above these folds, only the norm of a sum of squares is promised. */
static int state_is_promised(int fold) { return fold <= (DOUBLE ? 24 : 8); }

static void test_norm(const spec_case *c, const word *far_x) {
  int fold = c->fold, n = c->x.len / PARTS;
  word got = FN(reproBLAS_r, n_, nrm2)(fold, n, c->x.words, 1);
  VALUE_IS(&got);
  got = FN(reproBLAS_, n_, nrm2)(n, SPREAD(far_x, n));
  if (fold == 3) VALUE_IS(&got);

  word *state = new_words(1 + 2 * fold);
  state[0] = FN(binnedBLAS_, r_, b, t_, ssq)(fold, n, c->x.words, 1, 0, state + 1);
  strided s = new_strided(fold, 1);
  word scale = FN(binnedBLAS_, r_, m, t_, ssq)(fold, n / 2, c->x.words, 1, 0, STRIDED(s));
  const word *rest = c->x.words + n / 2 * PARTS;
  scale = FN(binnedBLAS_, r_, m, t_, ssq)(fold, n - n / 2, rest, 1, scale, STRIDED(s));
  int held = strided_was(s, state + 1);
  CHECK(same(&scale, c->state.words, 1));
  if (state_is_promised(fold)) CHECK(held && same(state, c->state.words, c->state.len));
  free(state);
}

void test_bulk(const spec_case *c) {
  int fold = c->fold, n = c->x.len / PARTS;
  const word *x = c->x.words, *y = c->y.words;
  word *far_x = spread(x, n), *far_y = spread(y, c->y.len / PARTS), got[PARTS];
  if (IS("sum")) {
    ROUTES(INTO, FN(reproBLAS_r, t_, sum), FN(reproBLAS_, t_, sum), FN(binnedBLAS_, t_, b, t_, sum),
           FN(binnedBLAS_, t_, m, t_, sum), PARTS, (x, 1), (SPREAD(far_x, n)));
  } else if (IS("asum")) {
    ROUTES(REAL_INTO, FN(reproBLAS_r, n_, asum), FN(reproBLAS_, n_, asum),
           FN(binnedBLAS_, r_, b, t_, asum), FN(binnedBLAS_, r_, m, t_, asum), 1, (x, 1),
           (SPREAD(far_x, n)));
  } else if (IS("dot")) {
    ROUTES(INTO, FN(reproBLAS_r, t_, dot_), FN(reproBLAS_, t_, dot_), FN(binnedBLAS_, t_, b, t_, dot_),
           FN(binnedBLAS_, t_, m, t_, dot_), PARTS, (x, 1, y, 1), (x, 1, SPREAD(far_y, n)));
#if PARTS == 2
  } else if (IS("dotc")) {
    ROUTES(INTO, FN(reproBLAS_r, t_, dotc), FN(reproBLAS_, t_, dotc), FN(binnedBLAS_, t_, b, t_, dotc),
           FN(binnedBLAS_, t_, m, t_, dotc), PARTS, (x, 1, y, 1), (SPREAD(far_x, n), y, 1));
#endif
  } else {
    CHECK(IS("nrm2"));
    test_norm(c, far_x);
  }
  free(far_x), free(far_y);
}

#define STATE_IS(state) CHECK(same(state, c->state.words, c->state.len))

static void add_singly(const spec_case *c, word *state, int n) {
  int fold = c->fold;
  word got[PARTS];
  strided s = new_strided(fold, PARTS);
  FN(binned_, t_, bsetzero)(fold, state);
  for (int i = 0; i < n; i++) {
    FN(binned_, t_, b, t_, add)(fold, ARG(c->x.words + PARTS * i), state);
    FN(binned_, t_, m, t_, add)(fold, ARG(c->x.words + PARTS * i), STRIDED(s));
  }
  STATE_IS(state);
  INTO(got, FN(binned_, t_, t_, bconv), fold, state);
  VALUE_IS(got);
  INTO(got, FN(binned_, t_, t_, mconv), fold, STRIDED(s));
  VALUE_IS(got);

  /* Negated here or there, it is the sum of the negated terms. */
  word *negated = new_words(c->x.len), *right = new_words(c->state.len);
  for (int i = 0; i < c->x.len; i++) negated[i] = -c->x.words[i];
  FN(binnedBLAS_, t_, b, t_, sum)(fold, n, negated, 1, right);
  FN(binned_, t_, bnegate)(fold, state);
  FN(binned_, t_, mnegate)(fold, STRIDED(s));
  CHECK(same(state, right, c->state.len) && strided_was(s, right));
  free(negated), free(right);
}

static void deposit_in_blocks(const spec_case *c, word *state, int n) {
  int fold = c->fold;
  strided s = new_strided(fold, PARTS);
  FN(binned_, t_, bsetzero)(fold, state);
  for (int start = 0; start < n; start += LIMIT(ENDURANCE)) {
    int len = n - start < LIMIT(ENDURANCE) ? n - start : LIMIT(ENDURANCE);
    const word *block = c->x.words + PARTS * start;
    word largest[PARTS];
    INTO(largest, FN(binnedBLAS_, t_, amax), len, block, 1);
    FN(binned_, t_, b, t_, update)(fold, ARG(largest), state);
    FN(binned_, t_, m, t_, update)(fold, ARG(largest), STRIDED(s));
    for (int i = 0; i < len; i++) {
      FN(binned_, t_, b, t_, deposit)(fold, ARG(block + PARTS * i), state);
      FN(binned_, t_, m, t_, deposit)(fold, ARG(block + PARTS * i), s.pri, 2);
    }
    FN(binned_, t_, brenorm)(fold, state);
    FN(binned_, t_, mrenorm)(fold, STRIDED(s));
  }
  STATE_IS(state);
  CHECK(strided_was(s, state));
}

/* Makes a state of each term, and merges those in a chain and, as arrays, in a tree. */
static void merge_terms(const spec_case *c, word *state, int n) {
  int fold = c->fold, size = c->state.len;
  word *each = new_words((size_t)n * size);
  strided s = new_strided(fold, PARTS), one = new_strided(fold, PARTS);
  FN(binned_, t_, bsetzero)(fold, state);
  for (int i = 0; i < n; i++) {
    FN(binned_, t_, b, t_, conv)(fold, ARG(c->x.words + PARTS * i), each + i * size);
    FN(binned_, t_, b, t_, badd)(fold, each + i * size, state);
    FN(binned_, t_, m, t_, conv)(fold, ARG(c->x.words + PARTS * i), STRIDED(one));
    FN(binned_, t_, m, t_, madd)(fold, STRIDED(one), STRIDED(s));
  }
  STATE_IS(state);
  FN(binned_, t_, m, t_, mset)(fold, STRIDED(s), STRIDED(one));
  FN(binned_, t_, msetzero)(fold, STRIDED(s));
  CHECK(strided_was(one, state) && strided_was(s, (word[ROOM]){0}));

  FN(binned_, t_, bsetzero)(fold, state);
  FN(binned_, t_, b, t_, baddv)(fold, n, each + (n ? n - 1 : 0) * size, -1, state, 0);
  STATE_IS(state);
  for (int left = n; left > 1; left -= left / 2) {
    FN(binned_, t_, b, t_, baddv)(fold, left / 2, each + (left - left / 2) * size, 1, each, 1);
  }
  FN(binned_, t_, bsetzero)(fold, state);
  if (n > 0) FN(binned_, t_, b, t_, bset)(fold, each, state);
  STATE_IS(state);
  free(each);
}

static void merge_squares(const spec_case *c, int n) {
  int fold = c->fold;
  word *state = new_words(1 + 2 * fold), *piece = new_words(2 * fold), strided_scale = 0;
  strided s = new_strided(fold, 1);
  for (int start = 0, len = 1; start < n; start += len++) {
    FN(binned_, r_, bsetzero)(fold, piece);
    word scale = FN(binnedBLAS_, r_, b, t_, ssq)(fold, n - start < len ? n - start : len,
                                                 c->x.words + PARTS * start, 1, 0, piece);
    state[0] = FN(binned_, r_, b, r_, baddsq)(fold, scale, piece, state[0], state + 1);
    strided_scale = FN(binned_, r_, m, r_, maddsq)(fold, scale, piece, 1, piece + fold, 1,
                                                   strided_scale, STRIDED(s));
  }
  CHECK(same(&strided_scale, c->state.words, 1) && strided_was(s, state + 1));
  if (state_is_promised(fold)) STATE_IS(state);
  free(state), free(piece);
}

void test_steps(const spec_case *c) {
  int n = c->x.len / PARTS;
  if (IS("nrm2")) merge_squares(c, n);
  if (!IS("sum")) return;
  CHECK(FN(binned_, t_, bnum)(c->fold) == c->state.len);
  CHECK(FN(binned_, t_, bsize)(c->fold) == c->state.len * sizeof(word));
  word *state = FN(binned_, t_, balloc)(c->fold);
  add_singly(c, state, n);
  deposit_in_blocks(c, state, n);
  merge_terms(c, state, n);
  free(state);
}
