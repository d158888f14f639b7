/* The gemv and gemm conformance cases, in each order and under each transpose. */
#include "serial.h"

/* A matrix as a caller stores it. An entry is `width` words. */
typedef struct {
  word *words;
  int ld, by_rows, width;
  size_t len;
} stored;

static word *entry(stored m, int i, int j) {
  return m.words + m.width * (m.by_rows ? i * m.ld + j : j * m.ld + i);
}

/* Stores a row-major matrix so that `trans` brings it back, with `gap` entries of NaN after each
 * row or column. Without words, the entries are zero. */
static stored store(const word *words, int rows, int cols, char order, char trans, int gap, int width) {
  int by_rows = (order == 'R') == (trans == 'N');
  stored m = {NULL, (by_rows ? cols : rows) + gap, by_rows, width, 0};
  m.len = (size_t)width * m.ld * (by_rows ? rows : cols);
  m.words = memset(new_words(m.len), 0xff, m.len * sizeof(word));
  for (int i = 0; i < rows; i++) {
    for (int j = 0; j < cols; j++) {
      for (int part = 0; part < width; part++) {
        word x = words ? words[width * (i * cols + j) + part] : 0;
        entry(m, i, j)[part] = part && trans == 'c' ? -x : x;
      }
    }
  }
  return m;
}

static int is_exactly(list scalar, word x) { return same(scalar.words, (word[2]){x}, PARTS); }

/* The result is m by n. Where beta is 0 or 1, its term can be put in accumulators beforehand. */
static void test_layout(const spec_case *c, char order, char trans_a, char trans_b, int gap) {
  int gemv = !strcmp(c->op, "gemv"), fold = c->fold, m = c->m, n = c->n, k = c->k;
  const word *alpha = c->alpha.words, *beta = c->beta.words;
  int rows = trans_a == 'N' ? m : k, cols = trans_a == 'N' ? k : m;
  char output_order = gemv ? 'R' : order;
  stored a = store(c->a.words, m, k, order, trans_a, gap, PARTS);
  stored b = store(c->b.words, k, n, order, trans_b, gap, PARTS);
  word *x = spread(c->b.words, gemv ? k : 0);
  /* With no inner dimension, gemv returns at once. */
  list value = gemv && k == 0 ? c->c : c->value;
  stored right = store(value.words, m, n, output_order, 'N', gap, PARTS);

  for (int plain = 0; plain <= (fold == 3); plain++) {
    stored got = store(c->c.words, m, n, output_order, 'N', gap, PARTS);
#define GEMV order, trans_a, rows, cols, ARG(alpha), a.words, a.ld, SPREAD(x, k)
#define GEMM order, trans_a, trans_b, m, n, k, ARG(alpha), a.words, a.ld, b.words, b.ld
    if (gemv && plain) FN(reproBLAS_, t_, gemv)(GEMV, ARG(beta), got.words, got.ld);
    else if (gemv) FN(reproBLAS_r, t_, gemv)(fold, GEMV, ARG(beta), got.words, got.ld);
    else if (plain) FN(reproBLAS_, t_, gemm)(GEMM, ARG(beta), got.words, got.ld);
    else FN(reproBLAS_r, t_, gemm)(fold, GEMM, ARG(beta), got.words, got.ld);
    CHECK(same(got.words, right.words, right.len));
    free(got.words);
  }

  if (is_exactly(c->beta, 0) || is_exactly(c->beta, 1)) {
    stored states = store(NULL, m, n, output_order, 'N', gap, 2 * PARTS * fold);
    for (int at = 0; at < m * n && is_exactly(c->beta, 1); at++) {
      FN(binnedBLAS_, t_, b, t_, sum)(fold, 1, c->c.words + PARTS * at, 1, entry(states, at / n, at % n));
    }
    if (gemv) FN(binnedBLAS_, t_, b, t_, gemv)(fold, GEMV, states.words, states.ld);
    else FN(binnedBLAS_, t_, b, t_, gemm)(fold, GEMM, states.words, states.ld);
    for (int at = 0; at < m * n && !every_trap; at++) {
      word got[PARTS];
      INTO(got, FN(binned_, t_, t_, bconv), fold, entry(states, at / n, at % n));
      CHECK(same(got, c->value.words + PARTS * at, PARTS));
    }
    free(states.words);
  }
  free(a.words), free(b.words), free(x), free(right.words);
}

void test_product(const spec_case *c) {
  for (int layout = 0; layout < 18; layout++) {
    test_layout(c, "RC"[layout / 9], "NTc"[layout / 3 % 3], "NTc"[layout % 3], layout % 2 * 2);
  }
}
