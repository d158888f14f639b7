/* Every layout of the matrix products, on small whole numbers, which plain arithmetic gets right. */
#define _GNU_SOURCE
#include <complex.h>
#include <reproblas_exact.h>

#include "check.h"

enum { M = 3, N = 4, K = 5, LD = 6, SIZE = 2 * LD * LD };
typedef double complex number;

/* 0 to 3 stand for d, s, z and c. */
static int type;
#define CALL(name, ...)                                      \
  (type == 0   ? reproblas_exact_d##name(__VA_ARGS__)        \
   : type == 1 ? reproblas_exact_s##name(__VA_ARGS__)        \
   : type == 2 ? reproblas_exact_z##name(__VA_ARGS__)        \
               : reproblas_exact_c##name(__VA_ARGS__))

static size_t size(void) { return type == 1 ? 4 : type == 2 ? 16 : 8; }
static void *at(void *x, int i) { return (char *)x + i * size(); }

static number get(void *x, int i) {
  double *d = at(x, i);
  float *s = at(x, i);
  return type == 0 ? d[0] : type == 1 ? s[0] : type == 2 ? CMPLX(d[0], d[1]) : CMPLX(s[0], s[1]);
}

static void *fill(int seed) {
  void *x = malloc(SIZE * size());
  for (int i = 0; i < SIZE * (type < 2 ? 1 : 2); i++) {
    int value = (i * i + seed * i) % 17 - 8;
    if (type % 2) ((float *)x)[i] = value;
    else ((double *)x)[i] = value;
  }
  return x;
}

/* Element (i, j) of op(A). */
static number element(void *a, char order, char trans, int i, int j) {
  number x = get(a, (order == 'R') == (trans == 'N') ? i * LD + j : j * LD + i);
  return trans == 'C' ? conj(x) : x;
}

static number updated(number old, int update, number product) { return update ? old + update * product : product; }

static void dense(char order, char transa, char transb, int update, int in_place) {
  void *a = fill(1), *b = fill(2), *old = fill(2), *c = fill(2), *y = fill(2);
  SUCCEEDS(CALL(gemm, order, transa, transb, M, N, K, a, LD, in_place ? c : b, LD, update, c, LD));
  for (int i = 0; i < LD; i++) {
    for (int j = 0; j < LD; j++) {
      number product = 0, was = element(old, order, 'N', i, j);
      for (int k = 0; k < K; k++) product += element(a, order, transa, i, k) * element(b, order, transb, k, j);
      CHECK(element(c, order, 'N', i, j) == (i < M && j < N ? updated(was, update, product) : was));
    }
  }
  int rows = transa == 'N' ? M : K, cols = M + K - rows;
  SUCCEEDS(CALL(gemv, order, transa, M, K, a, LD, in_place ? y : b, 3, update, at(y, 10), -2));
  for (int i = 0; i < rows; i++) {
    number product = 0;
    for (int k = 0; k < cols; k++) product += element(a, order, transa, i, k) * get(b, 3 * k);
    CHECK(get(y, 10 - 2 * i) == updated(get(old, 10 - 2 * i), update, product));
  }
  free(a), free(b), free(old), free(c), free(y);
}

static void sparse(char trans, int update, int in_place) {
  const int32_t pointers[M + 1] = {0, 3, 3, 5}, indices[] = {4, 0, 4, 1, 0};
  const int64_t wide_pointers[M + 1] = {0, 3, 3, 5}, wide_indices[] = {4, 0, 4, 1, 0};
  void *values = fill(1), *x = fill(2), *y = fill(2), *wide = fill(2);
  number product[K] = {0};
  SUCCEEDS(CALL(csrmv, trans, M, K, pointers, indices, values, in_place ? y : x, update, y));
  SUCCEEDS(CALL(csrmv_64, trans, M, K, wide_pointers, wide_indices, values, x, update, wide));
  for (int i = 0; i < M; i++) {
    for (int j = pointers[i]; j < pointers[i + 1]; j++) {
      number value = trans == 'C' ? conj(get(values, j)) : get(values, j);
      product[trans == 'N' ? i : indices[j]] += value * get(x, trans == 'N' ? indices[j] : i);
    }
  }
  for (int i = 0; i < K; i++) CHECK(get(y, i) == (i < M || trans != 'N' ? updated(get(x, i), update, product[i]) : get(x, i)));
  CHECK(!memcmp(y, wide, SIZE * size()));
  if (trans == 'N') {
    /* Two blocks of rows that share the pointers, as threads would. */
    char *blocks = fill(2);
    SUCCEEDS(CALL(csrmv, trans, 2, K, pointers, indices, values, x, update, (void *)blocks));
    SUCCEEDS(CALL(csrmv, trans, M - 2, K, pointers + 2, indices, values, x, update, (void *)(blocks + 2 * size())));
    CHECK(!memcmp(y, blocks, SIZE * size()));
    free(blocks);
  }
  free(values), free(x), free(y), free(wide);
}

/* A product that overflows, one that underflows, and an output that was never set. */
static void rounded_once(void) {
  const double a[] = {0x1p1000, 0x1p-537, -0x1p1000}, x[] = {0x1p1000, 0x1p-537, 0x1p1000};
  double *y = malloc(sizeof *y);
  SUCCEEDS(reproblas_exact_dgemv('R', 'N', 1, 3, a, 3, x, 1, REPROBLAS_EXACT_OVERWRITE, y, 1));
  SUCCEEDS(reproblas_exact_dgemm('C', 'N', 'N', 1, 1, 3, a, 1, x, 3, REPROBLAS_EXACT_ADD, y, 1));
  SUCCEEDS(reproblas_exact_dcsrmv('N', 1, 3, (int32_t[]){0, 3}, (int32_t[]){0, 1, 2}, a, x, REPROBLAS_EXACT_ADD, y));
  CHECK(same(*y, 0x3p-1074));
  SUCCEEDS(reproblas_exact_dgemv('R', 'N', 1, 0, NULL, 0, NULL, 1, REPROBLAS_EXACT_OVERWRITE, y, 1));
  SUCCEEDS(reproblas_exact_dcsrmv('N', 0, 0, NULL, NULL, NULL, NULL, REPROBLAS_EXACT_ADD, NULL));
  CHECK(same(*y, 0));
  free(y);
}

int main(void) {
  set_mode();
  for (type = 0; type < 4; type++) {
    for (int i = 0; i < 3 * 3 * 2; i++) {
      char trans = "NTC"[i % 3];
      int update = i / 3 % 3 - 1, in_place = i / 9;
      for (int j = 0; j < 6; j++) dense("RC"[j % 2], trans, "NTC"[j / 2], update, in_place);
      sparse(trans, update, in_place);
    }
  }
  rounded_once();
  check_mode_is_kept();
}
