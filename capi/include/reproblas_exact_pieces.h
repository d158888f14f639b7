/* reproblas_exact_pieces.h: several sums, dot products and norms at once, each of many pieces.
 *
 * A solver's vectors lie in tiles, and its threads each hold some. Name every piece with the number
 * of the result that it belongs to, and then ask for all the results:
 *
 *     reproblas_exact_pieces pieces = REPROBLAS_EXACT_NO_PIECES;
 *     #pragma omp parallel for
 *     for (int t = 0; t < tiles; t++) {
 *       reproblas_exact_section r = reproblas_exact_dblock(rows, cols, tile[t].r, ld);
 *       reproblas_exact_section w = reproblas_exact_dblock(rows, cols, tile[t].w, ld);
 *       reproblas_exact_pieces_add_dot(&pieces, 0, r, w);
 *       reproblas_exact_pieces_add_squares(&pieces, 1, r);
 *     }
 *     double results[2];
 *     reproblas_exact_pieces_results(&pieces, 2, NULL, results);
 *
 * reproblas_exact_mpi.h has the same over ranks, and a non-blocking form. Each result is the true
 * value, rounded once, however its terms are cut into pieces.
 *
 * A piece is read when it is added, on that thread, by a quick pass. If that leaves a result
 * undecided, which is rare, its pieces are read again. So KEEP EVERY ARRAY UNCHANGED UNTIL THE
 * RESULTS ARE THERE. Each call for results compares a few elements with what they were, and one
 * that reads a piece again first repeats its quick pass. Either refuses a piece that has changed.
 *
 * A bad piece is reported by the call for results, so that every rank hears of it.
 */
#ifndef REPROBLAS_EXACT_PIECES_H_
#define REPROBLAS_EXACT_PIECES_H_

#include <stdbool.h>

#include "reproblas_exact.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Sections ---- */

/* Real elements, where they lie: (i, j, k) is first[i * strides[0] + j * strides[1] + k * strides[2]]. */
typedef struct {
  const void *first;
  /* NULL, or a flag for each element, at the same strides. Where it is false, the term is left out. */
  const bool *mask;
  size_t shape[3];
  ptrdiff_t strides[3];
  /* 'd' or 's'. */
  char element;
} reproblas_exact_section;

/* x[0], x[inc], ..., x[(n - 1) * inc]. */
static inline reproblas_exact_section reproblas_exact_dvector(size_t n, const double *x, ptrdiff_t inc) {
  reproblas_exact_section section = {x, NULL, {1, 1, n}, {0, 0, inc}, 'd'};
  return section;
}

static inline reproblas_exact_section reproblas_exact_svector(size_t n, const float *x, ptrdiff_t inc) {
  reproblas_exact_section section = {x, NULL, {1, 1, n}, {0, 0, inc}, 's'};
  return section;
}

/* So many rows of cols adjacent elements, each ld after the one before: a tile without its halo. */
static inline reproblas_exact_section reproblas_exact_dblock(size_t rows, size_t cols, const double *x, ptrdiff_t ld) {
  reproblas_exact_section section = {x, NULL, {1, rows, cols}, {0, ld, 1}, 'd'};
  return section;
}

static inline reproblas_exact_section reproblas_exact_sblock(size_t rows, size_t cols, const float *x, ptrdiff_t ld) {
  reproblas_exact_section section = {x, NULL, {1, rows, cols}, {0, ld, 1}, 's'};
  return section;
}

/* The same section with a mask. Bytes may be cast, but ints may not. Of two operands, only x may have one. */
static inline reproblas_exact_section reproblas_exact_masked(reproblas_exact_section x, const bool *mask) {
  x.mask = mask;
  return x;
}

/* ---- Pieces ---- */

/* The fields are private. With all its bytes zero it is empty, as it is again once it has given its
 * results. Only in between does it own memory, and then a copy of it is refused. */
typedef struct {
  void *held_, *self_;
} reproblas_exact_pieces;

#define REPROBLAS_EXACT_NO_PIECES {NULL, NULL}

/* Each adds terms to result k, which counts from 0. Any number of threads may add to the same pieces
 * at once. Two operands have one shape, and may differ in precision. */

/* The elements, or their magnitudes. */
void reproblas_exact_pieces_add_sum(reproblas_exact_pieces *pieces, size_t k, reproblas_exact_section x);
void reproblas_exact_pieces_add_asum(reproblas_exact_pieces *pieces, size_t k, reproblas_exact_section x);

/* The exact products x y, or x x. */
void reproblas_exact_pieces_add_dot(reproblas_exact_pieces *pieces, size_t k, reproblas_exact_section x,
                                    reproblas_exact_section y);
void reproblas_exact_pieces_add_squares(reproblas_exact_pieces *pieces, size_t k, reproblas_exact_section x);

/* (x y)^2, as in the weighted norms of ODE solvers. Each x y is rounded to a double, and its square is exact. */
void reproblas_exact_pieces_add_scaled_squares(reproblas_exact_pieces *pieces, size_t k, reproblas_exact_section x,
                                               reproblas_exact_section y);

/* The terms that s has now. It may change afterwards. */
void reproblas_exact_pieces_add_accumulator(reproblas_exact_pieces *pieces, size_t k,
                                            const reproblas_exact_accumulator *s);

/* Writes results 0 to n - 1, and empties the pieces. One with no terms is +0. Unless roots is NULL,
 * it has n flags: where one is true, the result is the square root of the sum, rounded once. */
void reproblas_exact_pieces_results(reproblas_exact_pieces *pieces, size_t n, const bool *roots, double *results);

/* Writes the n results that reproblas_exact_pieces_start of reproblas_exact_mpi.h began, and empties the pieces. */
void reproblas_exact_pieces_wait(reproblas_exact_pieces *pieces, size_t n, double *results);

/* Empties pieces whose results are not wanted after all. */
void reproblas_exact_pieces_clear(reproblas_exact_pieces *pieces);

#ifdef __cplusplus
}
#endif

#endif
