/* reproblas_sundials.h: SUNDIALS vectors whose results don't depend on the number of ranks.
 *
 *     N_Vector y = N_VNew_Parallel(comm, local, global, context);
 *     reproblas_exact_nvector_parallel(y);      // for each new vector, before it is cloned
 *
 * It is for SUNDIALS 6 and 7 in double precision. Link with -lreproblas -lm, and for MPI with
 * -lbinnedmpi. It is all inline, since the table of operations differs between their releases. The
 * vector keeps its type, data and accessors, and it and its later clones get these operations:
 *
 *   Dot products and norms   Each sum is correctly rounded, and a fused or vector-array call has one
 *                            collective. A weighted norm rounds each x w, as SUNDIALS does.
 *   Their Local forms        The same, of this rank's elements. A sum of those over the ranks would
 *                            follow the partition. So the optional N_VDotProdMultiAllReduce is taken
 *                            out, and KINSOL and ARKODE use the global forms in its place.
 *   N_VMin, N_VMinQuotient   They skip NaNs wherever those stand, and a zero is +0.
 *   N_VLinearSum             It never fuses a product with a sum. A compiler may do that differently
 *                            in the body and the tail of a loop, and so by the partition. The fused
 *                            elementwise operations fall back on it.
 *
 * All that is left rounds once for each element, or not at all. N_VEnableFusedOps and its kin are not
 * needed. They put SUNDIALS's own operations back into a vector, until it is next cloned. A ManyVector
 * or MPIPlusX adds up its parts' Local forms itself, so is not made reproducible by such parts.
 */
#ifndef REPROBLAS_SUNDIALS_H_
#define REPROBLAS_SUNDIALS_H_

#include <float.h>
#include <math.h>
#include <nvector/nvector_serial.h>
#include <stdio.h>
#include <stdlib.h>

#include "reproblas_exact_pieces.h"

#if SUNDIALS_VERSION_MAJOR < 6 || !defined SUNDIALS_DOUBLE_PRECISION
#error "reproblas_sundials.h needs SUNDIALS 6 or later, in double precision"
#endif

/* SUNDIALS 7 includes <mpi.h> itself, also where this library was installed without MPI. */
#if SUNDIALS_MPI_ENABLED && defined MPI_VERSION && __has_include("reproblas_exact_mpi.h")
#define REPROBLAS_NV_PARALLEL_
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Each refuses a vector of another type: it prints the reason, and aborts. The second is there if
 * both libraries have MPI, and <mpi.h> or <nvector/nvector_parallel.h> was included first. */
static inline void reproblas_exact_nvector_serial(N_Vector v);
#ifdef REPROBLAS_NV_PARALLEL_
static inline void reproblas_exact_nvector_parallel(N_Vector v);
#endif

/* ---- The rest is private ---- */

void reproblas_sundials_linear_sum(size_t n, double a, const double *x, double b, const double *y, double *z);

#ifdef __cplusplus
}
#endif

/* How to read a type of vector, and how to finish a reduction of it. */
typedef struct {
  size_t (*length)(N_Vector);
  void (*results)(N_Vector, reproblas_exact_pieces *, size_t n, double *results);
  double (*least)(N_Vector, double);
} reproblas_nv_kind_;

typedef enum { REPROBLAS_NV_DOT_, REPROBLAS_NV_ASUM_, REPROBLAS_NV_SQUARES_, REPROBLAS_NV_RMS_ } reproblas_nv_sum_;

static inline void reproblas_nv_require_(int condition, const char *reason) {
  if (condition) return;
  fprintf(stderr, "reproblas_exact_nvector: %s\n", reason);
  abort();
}

static inline reproblas_exact_section reproblas_nv_section_(reproblas_nv_kind_ kind, N_Vector v) {
  return reproblas_exact_dvector(kind.length(v), N_VGetArrayPointer(v), 1);
}

/* Result k is of y[k] and x[k], or for dot products x[0]. Any id masks out where it is not above 0. */
static inline int reproblas_nv_sums_(reproblas_nv_kind_ kind, reproblas_nv_sum_ sum, int n, N_Vector *x, N_Vector *y,
                                     N_Vector id, double *results) {
  reproblas_exact_pieces pieces = REPROBLAS_EXACT_NO_PIECES;
  bool *mask = NULL;
  if (n < 1) return -1;
  if (id) {
    const size_t length = kind.length(id);
    const double *flags = N_VGetArrayPointer(id);
    for (int k = 0; k < n; k++) reproblas_nv_require_(kind.length(x[k]) == length, "the mask has another length");
    mask = (bool *)malloc(length + 1);
    reproblas_nv_require_(mask != NULL, "there is no memory for the mask");
    for (size_t i = 0; i < length; i++) mask[i] = flags[i] > 0;
  }
  for (size_t k = 0; k < (size_t)n; k++) {
    const reproblas_exact_section a = reproblas_nv_section_(kind, x[sum == REPROBLAS_NV_DOT_ ? 0 : k]);
    const reproblas_exact_section b = reproblas_nv_section_(kind, y[k]);
    if (sum == REPROBLAS_NV_DOT_) {
      reproblas_exact_pieces_add_dot(&pieces, k, a, b);
    } else if (sum == REPROBLAS_NV_ASUM_) {
      reproblas_exact_pieces_add_asum(&pieces, k, a);
    } else {
      reproblas_exact_pieces_add_scaled_squares(&pieces, k, reproblas_exact_masked(a, mask), b);
    }
  }
  kind.results(x[0], &pieces, (size_t)n, results);
  free(mask);
  for (int k = 0; k < n && sum == REPROBLAS_NV_RMS_; k++) results[k] = sqrt(results[k] / (double)N_VGetLength(x[0]));
  return 0;
}

static inline double reproblas_nv_one_(reproblas_nv_kind_ kind, reproblas_nv_sum_ sum, N_Vector x, N_Vector y, N_Vector id) {
  double result;
  reproblas_nv_sums_(kind, sum, 1, &x, &y, id, &result);
  return result;
}

/* The least of x, or of x / y where y is not 0. SUNDIALS has DBL_MAX for the least of no quotients. */
static inline double reproblas_nv_least_(reproblas_nv_kind_ kind, N_Vector x, N_Vector y) {
  const size_t n = kind.length(x);
  const double *xs = N_VGetArrayPointer(x), *ys = y ? N_VGetArrayPointer(y) : NULL;
  double least = y ? DBL_MAX : HUGE_VAL;
  reproblas_nv_require_(!y || kind.length(y) == n, "the vectors differ in length");
  for (size_t i = 0; i < n; i++) {
    if (ys && ys[i] == 0) continue;
    const double value = ys ? xs[i] / ys[i] : xs[i];
    if (value < least) least = value;
  }
  least = kind.least(x, least);
  return least == 0 ? 0 : least;
}

static inline void reproblas_nv_local_results_(N_Vector v, reproblas_exact_pieces *pieces, size_t n, double *results) {
  (void)v;
  reproblas_exact_pieces_results(pieces, n, NULL, results);
}

static inline double reproblas_nv_local_least_(N_Vector v, double least) { return (void)v, least; }

/* Defines the operations of a type of vector, and the function that installs them. C has no closures,
 * and a serial program must name nothing of MPI's. */
#define REPROBLAS_NV_DEFINE_(type, Type, ID, LENGTH, global_results, global_least)                                  \
  static inline size_t reproblas_nv_length_##type(N_Vector v) { return (size_t)LENGTH(v); }                         \
  static inline reproblas_nv_kind_ reproblas_nv_##type(int is_global) {                                             \
    reproblas_nv_kind_ kind = {reproblas_nv_length_##type, reproblas_nv_local_results_, reproblas_nv_local_least_}; \
    if (is_global) kind.results = global_results, kind.least = global_least;                                        \
    return kind;                                                                                                    \
  }                                                                                                                 \
  REPROBLAS_NV_ONE_(type, nvdotprod, 1, DOT_, (N_Vector x, N_Vector y), x, y, NULL)                                 \
  REPROBLAS_NV_ONE_(type, nvdotprodlocal, 0, DOT_, (N_Vector x, N_Vector y), x, y, NULL)                            \
  REPROBLAS_NV_ONE_(type, nvl1norm, 1, ASUM_, (N_Vector x), x, x, NULL)                                             \
  REPROBLAS_NV_ONE_(type, nvl1normlocal, 0, ASUM_, (N_Vector x), x, x, NULL)                                        \
  REPROBLAS_NV_ONE_(type, nvwrmsnorm, 1, RMS_, (N_Vector x, N_Vector w), x, w, NULL)                                \
  REPROBLAS_NV_ONE_(type, nvwrmsnormmask, 1, RMS_, (N_Vector x, N_Vector w, N_Vector id), x, w, id)                 \
  REPROBLAS_NV_ONE_(type, nvwsqrsumlocal, 0, SQUARES_, (N_Vector x, N_Vector w), x, w, NULL)                        \
  REPROBLAS_NV_ONE_(type, nvwsqrsummasklocal, 0, SQUARES_, (N_Vector x, N_Vector w, N_Vector id), x, w, id)         \
  REPROBLAS_NV_MANY_(type, nvdotprodmulti, 1, DOT_, (int n, N_Vector x, N_Vector *y, double *out), &x, y, NULL)     \
  REPROBLAS_NV_MANY_(type, nvdotprodmultilocal, 0, DOT_, (int n, N_Vector x, N_Vector *y, double *out), &x, y, NULL) \
  REPROBLAS_NV_MANY_(type, nvwrmsnormvectorarray, 1, RMS_, (int n, N_Vector *x, N_Vector *w, double *out), x, w, NULL) \
  REPROBLAS_NV_MANY_(type, nvwrmsnormmaskvectorarray, 1, RMS_,                                                      \
                     (int n, N_Vector *x, N_Vector *w, N_Vector id, double *out), x, w, id)                         \
  static inline double reproblas_nvwl2norm_##type(N_Vector x, N_Vector w) {                                         \
    return sqrt(reproblas_nv_one_(reproblas_nv_##type(1), REPROBLAS_NV_SQUARES_, x, w, NULL));                      \
  }                                                                                                                 \
  static inline double reproblas_nvmin_##type(N_Vector x) {                                                         \
    return reproblas_nv_least_(reproblas_nv_##type(1), x, NULL);                                                    \
  }                                                                                                                 \
  static inline double reproblas_nvminquotient_##type(N_Vector x, N_Vector y) {                                     \
    return reproblas_nv_least_(reproblas_nv_##type(1), x, y);                                                       \
  }                                                                                                                 \
  static inline void reproblas_nvlinearsum_##type(double a, N_Vector x, double b, N_Vector y, N_Vector z) {         \
    reproblas_nv_require_(LENGTH(x) == LENGTH(z) && LENGTH(y) == LENGTH(z), "the vectors differ in length");        \
    reproblas_sundials_linear_sum((size_t)LENGTH(z), a, N_VGetArrayPointer(x), b, N_VGetArrayPointer(y),            \
                                  N_VGetArrayPointer(z));                                                           \
  }                                                                                                                 \
  static inline N_Vector reproblas_nvclone_##type(N_Vector v) {                                                     \
    reproblas_exact_nvector_##type(v);                                                                              \
    return N_VClone_##Type(v);                                                                                      \
  }                                                                                                                 \
  static inline N_Vector reproblas_nvcloneempty_##type(N_Vector v) {                                                \
    reproblas_exact_nvector_##type(v);                                                                              \
    return N_VCloneEmpty_##Type(v);                                                                                 \
  }                                                                                                                 \
  static inline void reproblas_exact_nvector_##type(N_Vector v) {                                                   \
    reproblas_nv_require_(v && N_VGetVectorID(v) == ID, "the vector is not one of N_VNew_" #Type "'s type");        \
    REPROBLAS_NV_TAKEN_(REPROBLAS_NV_TAKE_, type)                                                                   \
    REPROBLAS_NV_DROPPED_(REPROBLAS_NV_DROP_)                                                                       \
  }

#define REPROBLAS_NV_ONE_(type, op, is_global, sum, parameters, x, y, id)                   \
  static inline double reproblas_##op##_##type parameters {                                 \
    return reproblas_nv_one_(reproblas_nv_##type(is_global), REPROBLAS_NV_##sum, x, y, id); \
  }
#define REPROBLAS_NV_MANY_(type, op, is_global, sum, parameters, x, y, id)                           \
  static inline int reproblas_##op##_##type parameters {                                             \
    return reproblas_nv_sums_(reproblas_nv_##type(is_global), REPROBLAS_NV_##sum, n, x, y, id, out); \
  }

#define REPROBLAS_NV_TAKEN_(X, type)                                                                              \
  X(type, nvdotprod) X(type, nvdotprodlocal) X(type, nvdotprodmulti) X(type, nvdotprodmultilocal)                 \
  X(type, nvl1norm) X(type, nvl1normlocal) X(type, nvwl2norm) X(type, nvwsqrsumlocal) X(type, nvwsqrsummasklocal) \
  X(type, nvwrmsnorm) X(type, nvwrmsnormmask) X(type, nvwrmsnormvectorarray) X(type, nvwrmsnormmaskvectorarray)   \
  X(type, nvmin) X(type, nvminquotient) X(type, nvlinearsum) X(type, nvclone) X(type, nvcloneempty)
#define REPROBLAS_NV_DROPPED_(X)                                                                 \
  X(nvdotprodmultiallreduce) X(nvlinearcombination) X(nvscaleaddmulti) X(nvlinearsumvectorarray) \
  X(nvscaleaddmultivectorarray) X(nvlinearcombinationvectorarray)

/* These write only what differs, so that threads may clone one vector at once. */
#define REPROBLAS_NV_TAKE_(type, op) if (v->ops->op != reproblas_##op##_##type) v->ops->op = reproblas_##op##_##type;
#define REPROBLAS_NV_DROP_(op) if (v->ops->op) v->ops->op = NULL;

REPROBLAS_NV_DEFINE_(serial, Serial, SUNDIALS_NVEC_SERIAL, NV_LENGTH_S, reproblas_nv_local_results_, reproblas_nv_local_least_)

#ifdef REPROBLAS_NV_PARALLEL_
#include <nvector/nvector_parallel.h>

#include "reproblas_exact_mpi.h"

static inline void reproblas_nv_global_results_(N_Vector v, reproblas_exact_pieces *pieces, size_t n, double *results) {
  reproblas_exact_pieces_global_results(pieces, n, NULL, results, NV_COMM_P(v));
}

static inline double reproblas_nv_global_least_(N_Vector v, double least) {
  const int code = MPI_Allreduce(MPI_IN_PLACE, &least, 1, MPI_DOUBLE, MPI_MIN, NV_COMM_P(v));
  reproblas_nv_require_(code == MPI_SUCCESS, "MPI_Allreduce failed");
  return least;
}

REPROBLAS_NV_DEFINE_(parallel, Parallel, SUNDIALS_NVEC_PARALLEL, NV_LOCLENGTH_P, reproblas_nv_global_results_,
                     reproblas_nv_global_least_)
#endif

#endif
