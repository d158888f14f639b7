/* reproblas_exact.h: correctly rounded reductions. Link with -lreproblas.
 *
 * Each result is the true value of its formula, rounded once, ties to even. So it doesn't depend
 * on the order of the terms, the machine, or the caller's compiler flags and floating-point mode.
 * Nothing overflows or vanishes on the way. A true zero is +0. With Inf or NaN among its terms, a
 * sum is the IEEE sum of those terms alone.
 *
 * The letters d, s, z and c stand for double, float, and complex numbers of each. A vector is x[0],
 * x[incx], ..., x[(n - 1) * incx]. So an increment of 0 repeats an element, and, unlike in BLAS, a
 * negative one walks back from the pointer given. With no elements, the pointer may be null.
 *
 * A bad argument prints the function and the reason, and aborts. Every function runs on the calling
 * thread. Threads may share whatever none of them changes.
 */
#ifndef REPROBLAS_EXACT_H_
#define REPROBLAS_EXACT_H_

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Matrix products, groups and arrays of sums need memory that grows with their sizes. If there is none, they
 * change nothing, and say so. To ignore that would lose terms, so compilers warn of it. */
typedef enum { REPROBLAS_EXACT_OK = 0, REPROBLAS_EXACT_NO_MEMORY = 1 } reproblas_exact_status;

#ifdef __GNUC__
#define REPROBLAS_EXACT_STATUS __attribute__((warn_unused_result)) reproblas_exact_status
#else
#define REPROBLAS_EXACT_STATUS reproblas_exact_status
#endif

/* ---- Vectors ---- */

/* The sum of the elements. */
double reproblas_exact_dsum(size_t n, const double *x, ptrdiff_t incx);
float reproblas_exact_ssum(size_t n, const float *x, ptrdiff_t incx);
void reproblas_exact_zsum(size_t n, const void *x, ptrdiff_t incx, void *result);
void reproblas_exact_csum(size_t n, const void *x, ptrdiff_t incx, void *result);

/* Their mean. It is NaN if there are none. */
double reproblas_exact_dmean(size_t n, const double *x, ptrdiff_t incx);
float reproblas_exact_smean(size_t n, const float *x, ptrdiff_t incx);
void reproblas_exact_zmean(size_t n, const void *x, ptrdiff_t incx, void *result);
void reproblas_exact_cmean(size_t n, const void *x, ptrdiff_t incx, void *result);

/* The Euclidean norm. */
double reproblas_exact_dnrm2(size_t n, const double *x, ptrdiff_t incx);
float reproblas_exact_snrm2(size_t n, const float *x, ptrdiff_t incx);
double reproblas_exact_dznrm2(size_t n, const void *x, ptrdiff_t incx);
float reproblas_exact_scnrm2(size_t n, const void *x, ptrdiff_t incx);

/* The sum of the exact products. dotc conjugates x, and dotu doesn't. */
double reproblas_exact_ddot(size_t n, const double *x, ptrdiff_t incx, const double *y, ptrdiff_t incy);
float reproblas_exact_sdot(size_t n, const float *x, ptrdiff_t incx, const float *y, ptrdiff_t incy);
void reproblas_exact_zdotu(size_t n, const void *x, ptrdiff_t incx, const void *y, ptrdiff_t incy, void *result);
void reproblas_exact_cdotu(size_t n, const void *x, ptrdiff_t incx, const void *y, ptrdiff_t incy, void *result);
void reproblas_exact_zdotc(size_t n, const void *x, ptrdiff_t incx, const void *y, ptrdiff_t incy, void *result);
void reproblas_exact_cdotc(size_t n, const void *x, ptrdiff_t incx, const void *y, ptrdiff_t incy, void *result);

/* A fingerprint of the elements' bits, whatever their order: print it to find where two runs part. */
uint64_t reproblas_exact_ddigest(size_t n, const double *x, ptrdiff_t incx);
uint64_t reproblas_exact_sdigest(size_t n, const float *x, ptrdiff_t incx);
uint64_t reproblas_exact_zdigest(size_t n, const void *x, ptrdiff_t incx);
uint64_t reproblas_exact_cdigest(size_t n, const void *x, ptrdiff_t incx);

/* ---- Any statistic, with a mask, weights or groups ----
 *
 *     double mean;
 *     reproblas_exact_options ocean = {.mask = is_wet, .dweights = area};
 *     if (reproblas_exact_dreduce(REPROBLAS_EXACT_MEAN, n, t, 1, &ocean, &mean)) out_of_memory();
 */

typedef enum {
  REPROBLAS_EXACT_SUM = 1, /* The sum of x, or of w x. */
  REPROBLAS_EXACT_MEAN,    /* That over n, or over the sum of w. */
  REPROBLAS_EXACT_ASUM,    /* The sum of |x|, or as in BLAS of |re| + |im|. It takes no weights. */
  REPROBLAS_EXACT_NRM2,    /* The Euclidean norm. It takes no weights. */
  REPROBLAS_EXACT_VAR,     /* The sum of w |x - mean|^2, over the sum of w less ddof. NaN unless that is above 0. */
  REPROBLAS_EXACT_STD      /* The true square root of that. */
} reproblas_exact_statistic;

/* The bool of <stdbool.h>, which is left out for programs that define their own. */
#ifdef __cplusplus
typedef bool reproblas_exact_bool;
#else
typedef _Bool reproblas_exact_bool;
#endif

/* Leave the fields that you don't use zero. Each array has n adjacent elements, whatever incx is. */
typedef struct {
  /* Where false, the element, its weight and its key have no effect. Bytes may be cast, but ints may not. */
  const reproblas_exact_bool *mask;
  /* Weights of either precision. */
  const double *dweights;
  const float *sweights;
  double ddof;
  /* With keys of either width, from 0 to groups - 1, there is a result for each group. */
  size_t groups;
  const int32_t *keys;
  const int64_t *keys_64;
  /* If not 0, there is a result for each element. That is of use over ranks. */
  int each;
} reproblas_exact_options;

/* Writes the results, which may take the place of x. options may be NULL. For complex elements, a
 * sum or a mean is complex, and the others are real. */
REPROBLAS_EXACT_STATUS reproblas_exact_dreduce(reproblas_exact_statistic statistic, size_t n, const double *x, ptrdiff_t incx,
                                               const reproblas_exact_options *options, double *results);
REPROBLAS_EXACT_STATUS reproblas_exact_sreduce(reproblas_exact_statistic statistic, size_t n, const float *x, ptrdiff_t incx,
                                               const reproblas_exact_options *options, float *results);
REPROBLAS_EXACT_STATUS reproblas_exact_zreduce(reproblas_exact_statistic statistic, size_t n, const void *x, ptrdiff_t incx,
                                               const reproblas_exact_options *options, void *results);
REPROBLAS_EXACT_STATUS reproblas_exact_creduce(reproblas_exact_statistic statistic, size_t n, const void *x, ptrdiff_t incx,
                                               const reproblas_exact_options *options, void *results);

/* The least i for which x[i * incx] is Inf or NaN, or -1. mask is NULL, or as above. Unlike a loop
 * over isfinite, it works under -ffast-math. */
ptrdiff_t reproblas_exact_dfirst_nonfinite(size_t n, const double *x, ptrdiff_t incx, const reproblas_exact_bool *mask);
ptrdiff_t reproblas_exact_sfirst_nonfinite(size_t n, const float *x, ptrdiff_t incx, const reproblas_exact_bool *mask);
ptrdiff_t reproblas_exact_zfirst_nonfinite(size_t n, const void *x, ptrdiff_t incx, const reproblas_exact_bool *mask);
ptrdiff_t reproblas_exact_cfirst_nonfinite(size_t n, const void *x, ptrdiff_t incx, const reproblas_exact_bool *mask);

/* ---- Matrix products ----
 *
 * order is 'R' (row-major) or 'C' (column-major). trans is 'N', 'T', or 'C' for the conjugate
 * transpose. Lower case works too. A leading dimension is at least the length of a stored row or
 * column. The output may overlap the inputs: it is made from what they held before the call.
 */

/* What becomes of the old output. Unless it is overwritten, it is one more term of each sum. */
typedef enum {
  REPROBLAS_EXACT_OVERWRITE = 0, /* y = A x */
  REPROBLAS_EXACT_ADD = 1,       /* y = y + A x */
  REPROBLAS_EXACT_SUBTRACT = -1  /* y = y - A x */
} reproblas_exact_update;

/* op(A) x. As in BLAS, A is m by n before it is transposed. */
REPROBLAS_EXACT_STATUS reproblas_exact_dgemv(char order, char trans, size_t m, size_t n, const double *a, size_t lda,
                                             const double *x, ptrdiff_t incx, reproblas_exact_update update, double *y, ptrdiff_t incy);
REPROBLAS_EXACT_STATUS reproblas_exact_sgemv(char order, char trans, size_t m, size_t n, const float *a, size_t lda,
                                             const float *x, ptrdiff_t incx, reproblas_exact_update update, float *y, ptrdiff_t incy);
REPROBLAS_EXACT_STATUS reproblas_exact_zgemv(char order, char trans, size_t m, size_t n, const void *a, size_t lda,
                                             const void *x, ptrdiff_t incx, reproblas_exact_update update, void *y, ptrdiff_t incy);
REPROBLAS_EXACT_STATUS reproblas_exact_cgemv(char order, char trans, size_t m, size_t n, const void *a, size_t lda,
                                             const void *x, ptrdiff_t incx, reproblas_exact_update update, void *y, ptrdiff_t incy);

/* op(A) op(B), where op(A) is m by k and op(B) is k by n. */
REPROBLAS_EXACT_STATUS reproblas_exact_dgemm(char order, char transa, char transb, size_t m, size_t n, size_t k,
                                             const double *a, size_t lda, const double *b, size_t ldb,
                                             reproblas_exact_update update, double *c, size_t ldc);
REPROBLAS_EXACT_STATUS reproblas_exact_sgemm(char order, char transa, char transb, size_t m, size_t n, size_t k,
                                             const float *a, size_t lda, const float *b, size_t ldb,
                                             reproblas_exact_update update, float *c, size_t ldc);
REPROBLAS_EXACT_STATUS reproblas_exact_zgemm(char order, char transa, char transb, size_t m, size_t n, size_t k,
                                             const void *a, size_t lda, const void *b, size_t ldb,
                                             reproblas_exact_update update, void *c, size_t ldc);
REPROBLAS_EXACT_STATUS reproblas_exact_cgemm(char order, char transa, char transb, size_t m, size_t n, size_t k,
                                             const void *a, size_t lda, const void *b, size_t ldb,
                                             reproblas_exact_update update, void *c, size_t ldc);

/* op(A) x, where A is m by n, in compressed rows. Row i has values[j] in column indices[j], for j
 * from pointers[i] up to pointers[i + 1]. Both count from 0, and each call checks them. A row's
 * entries may be in any order, and may repeat. Compressed columns are the rows of the transpose.
 * pointers[0] need not be 0, so pointers + i, with the same indices and values, is the rows from i on. */
REPROBLAS_EXACT_STATUS reproblas_exact_dcsrmv(char trans, size_t m, size_t n, const int32_t *pointers, const int32_t *indices,
                                              const double *values, const double *x, reproblas_exact_update update, double *y);
REPROBLAS_EXACT_STATUS reproblas_exact_scsrmv(char trans, size_t m, size_t n, const int32_t *pointers, const int32_t *indices,
                                              const float *values, const float *x, reproblas_exact_update update, float *y);
REPROBLAS_EXACT_STATUS reproblas_exact_zcsrmv(char trans, size_t m, size_t n, const int32_t *pointers, const int32_t *indices,
                                              const void *values, const void *x, reproblas_exact_update update, void *y);
REPROBLAS_EXACT_STATUS reproblas_exact_ccsrmv(char trans, size_t m, size_t n, const int32_t *pointers, const int32_t *indices,
                                              const void *values, const void *x, reproblas_exact_update update, void *y);
REPROBLAS_EXACT_STATUS reproblas_exact_dcsrmv_64(char trans, size_t m, size_t n, const int64_t *pointers, const int64_t *indices,
                                                 const double *values, const double *x, reproblas_exact_update update, double *y);
REPROBLAS_EXACT_STATUS reproblas_exact_scsrmv_64(char trans, size_t m, size_t n, const int64_t *pointers, const int64_t *indices,
                                                 const float *values, const float *x, reproblas_exact_update update, float *y);
REPROBLAS_EXACT_STATUS reproblas_exact_zcsrmv_64(char trans, size_t m, size_t n, const int64_t *pointers, const int64_t *indices,
                                                 const void *values, const void *x, reproblas_exact_update update, void *y);
REPROBLAS_EXACT_STATUS reproblas_exact_ccsrmv_64(char trans, size_t m, size_t n, const int64_t *pointers, const int64_t *indices,
                                                 const void *values, const void *x, reproblas_exact_update update, void *y);

/* ---- An accumulator ----
 *
 * A real sum that is not rounded until it is read. It takes terms of either precision, and holds
 * at least 2^64 of them. It owns no memory: copy it with =, and never free it.
 *
 *     reproblas_exact_accumulator s = REPROBLAS_EXACT_ZERO;
 *     #pragma omp parallel for reduction(+ : s)
 *     for (size_t i = 0; i < n; i++) reproblas_exact_dadd(&s, x[i]);
 *     double sum = reproblas_exact_dvalue(&s);
 */

/* The fields are private. With all its bytes zero, as from calloc, it is empty. */
typedef struct {
  uint64_t pending_;
  int64_t words_[68];
  double terms_[128];
} reproblas_exact_accumulator;

#define REPROBLAS_EXACT_ZERO {0, {0}, {0}}

/* Takes away every term. */
static inline void reproblas_exact_clear(reproblas_exact_accumulator *s) { memset(s, 0, sizeof *s); }

/* Adds the elements of a vector. */
void reproblas_exact_dadd_sum(reproblas_exact_accumulator *s, size_t n, const double *x, ptrdiff_t incx);
void reproblas_exact_sadd_sum(reproblas_exact_accumulator *s, size_t n, const float *x, ptrdiff_t incx);

/* Adds the exact products of the elements of two. */
void reproblas_exact_dadd_dot(reproblas_exact_accumulator *s, size_t n, const double *x, ptrdiff_t incx,
                              const double *y, ptrdiff_t incy);
void reproblas_exact_sadd_dot(reproblas_exact_accumulator *s, size_t n, const float *x, ptrdiff_t incx,
                              const float *y, ptrdiff_t incy);

/* Adds one exact product. */
void reproblas_exact_dadd_product(reproblas_exact_accumulator *s, double x, double y);
void reproblas_exact_sadd_product(reproblas_exact_accumulator *s, float x, float y);

/* Adds up the terms that wait in the buffer. Only the next functions need it. */
void reproblas_exact_flush(reproblas_exact_accumulator *s);

/* Keeps the call to empty the buffer out of the caller's loop. */
#ifdef __GNUC__
#define REPROBLAS_EXACT_SELDOM_(condition) __builtin_expect(condition, 0)
#else
#define REPROBLAS_EXACT_SELDOM_(condition) (condition)
#endif

/* Stores two factors, if the buffer is one of products and has room. It then counts from 256. */
static inline int reproblas_exact_store_product_(reproblas_exact_accumulator *s, double x, double y) {
  const uint64_t pending = s->pending_, half = sizeof s->terms_ / sizeof x / 2;
  if (REPROBLAS_EXACT_SELDOM_(pending - 256 >= half)) return 0;
  s->terms_[pending - 256] = x;
  s->terms_[pending - 256 + half] = y;
  s->pending_ = pending + 1;
  return 1;
}

/* As getc may be, reproblas_exact_dadd_product is a macro too, which seldom calls the function. */
static inline void reproblas_exact_dadd_product_(reproblas_exact_accumulator *s, double x, double y) {
  if (!reproblas_exact_store_product_(s, x, y)) reproblas_exact_dadd_product(s, x, y);
}
#define reproblas_exact_dadd_product(...) reproblas_exact_dadd_product_(__VA_ARGS__)

/* Adds one term. It is only stored here, so no compiler flag can harm it. */
static inline void reproblas_exact_dadd(reproblas_exact_accumulator *s, double x) {
  uint64_t pending = s->pending_;
  if (REPROBLAS_EXACT_SELDOM_(pending >= sizeof s->terms_ / sizeof x)) {
    if (reproblas_exact_store_product_(s, x, 1.0)) return;
    reproblas_exact_flush(s);
    pending = 0;
  }
  s->terms_[pending] = x;
  s->pending_ = pending + 1;
}

static inline void reproblas_exact_sadd(reproblas_exact_accumulator *s, float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  bits <<= 1;
  /* Widening here could flush a subnormal to zero, or trap on a NaN. */
  if (bits - 1 < 0x00ffffffu || bits > 0xff000000u) {
    reproblas_exact_sadd_product(s, x, 1.0f);
  } else {
    reproblas_exact_dadd(s, (double)x);
  }
}

/* Adds the terms of other, which may be s itself. */
void reproblas_exact_merge(reproblas_exact_accumulator *s, const reproblas_exact_accumulator *other);

/* Changes the sign. */
void reproblas_exact_negate(reproblas_exact_accumulator *s);

/* Multiplies by 2^power. It aborts if that needs a bit below 2^-2148 or above about 2^2138.
 * No sum of doubles comes near that size, but one that is scaled there and then passes it is NaN. */
void reproblas_exact_scale(reproblas_exact_accumulator *s, int power);

/* The sum, rounded once. More terms may follow. */
double reproblas_exact_dvalue(const reproblas_exact_accumulator *s);
float reproblas_exact_svalue(const reproblas_exact_accumulator *s);

/* Writes a checkpoint that every later release can read, on any machine. Equal sums have equal
 * bytes. It returns their number, and writes nothing if that is above capacity. */
#define REPROBLAS_EXACT_BYTES 552
size_t reproblas_exact_to_bytes(const reproblas_exact_accumulator *s, void *bytes, size_t capacity);

/* Sets s from a checkpoint, and returns NULL. If the bytes are no checkpoint, it leaves s as it was
 * and returns the reason, which lasts until this thread next reads one. */
const char *reproblas_exact_from_bytes(reproblas_exact_accumulator *s, const void *bytes, size_t size);

#if defined _OPENMP && _OPENMP >= 201307
#pragma omp declare reduction(+ : reproblas_exact_accumulator : reproblas_exact_merge(&omp_out, &omp_in)) \
    initializer(reproblas_exact_clear(&omp_priv))
#endif

/* ---- An array of sums ----
 *
 * Many real totals, for terms that come by index, as in assembly or deposition. A total takes 48
 * bytes while its terms lie within a factor of 2^60 of each other, and 544 more if they don't.
 */
typedef struct reproblas_exact_sums reproblas_exact_sums;

/* n totals with no terms, or a copy; or NULL if there is no memory. Free either with
 * reproblas_exact_sums_free, which takes NULL too. */
reproblas_exact_sums *reproblas_exact_sums_new(size_t n);
reproblas_exact_sums *reproblas_exact_sums_copy(const reproblas_exact_sums *sums);
void reproblas_exact_sums_free(reproblas_exact_sums *sums);

/* The number of totals. */
size_t reproblas_exact_sums_size(const reproblas_exact_sums *sums);

/* Adds element i of x to total i. n must be the number of totals. */
REPROBLAS_EXACT_STATUS reproblas_exact_sums_dadd(reproblas_exact_sums *sums, size_t n, const double *x, ptrdiff_t incx);
REPROBLAS_EXACT_STATUS reproblas_exact_sums_sadd(reproblas_exact_sums *sums, size_t n, const float *x, ptrdiff_t incx);

/* Scatter-add: adds x[i] to total indices[i], for each i below n. Indices count from 0, and may repeat. */
REPROBLAS_EXACT_STATUS reproblas_exact_sums_dadd_at(reproblas_exact_sums *sums, size_t n, const int32_t *indices, const double *x);
REPROBLAS_EXACT_STATUS reproblas_exact_sums_sadd_at(reproblas_exact_sums *sums, size_t n, const int32_t *indices, const float *x);
REPROBLAS_EXACT_STATUS reproblas_exact_sums_dadd_at_64(reproblas_exact_sums *sums, size_t n, const int64_t *indices, const double *x);
REPROBLAS_EXACT_STATUS reproblas_exact_sums_sadd_at_64(reproblas_exact_sums *sums, size_t n, const int64_t *indices, const float *x);

/* Adds each total of other, which must have as many, and may be sums itself. */
REPROBLAS_EXACT_STATUS reproblas_exact_sums_merge(reproblas_exact_sums *sums, const reproblas_exact_sums *other);

/* Writes each total, rounded once. n must be their number. */
void reproblas_exact_sums_dvalues(const reproblas_exact_sums *sums, size_t n, double *values);
void reproblas_exact_sums_svalues(const reproblas_exact_sums *sums, size_t n, float *values);

/* Checkpoints, as for an accumulator. Their size varies: ask for it with a capacity of 0. Reading
 * one replaces the totals, and their number. If there is no memory for them, the reason begins with
 * "there is no memory". */
size_t reproblas_exact_sums_to_bytes(const reproblas_exact_sums *sums, void *bytes, size_t capacity);
const char *reproblas_exact_sums_from_bytes(reproblas_exact_sums *sums, const void *bytes, size_t size);

#ifdef __cplusplus
}
#endif

#endif
