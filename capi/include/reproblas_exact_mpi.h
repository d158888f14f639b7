/* reproblas_exact_mpi.h: the reductions of reproblas_exact.h, over the ranks of a communicator.
 *
 * Link with -lbinnedmpi -lreproblas. Every rank makes the same call, with its own elements, which
 * may be none. All get the bits that one rank would get if it had every element.
 *
 * Each call checks that the ranks agree on the operation and on the result's type. If they don't,
 * or if any has a bad argument, it prints the function and the reason, and ends the job.
 */
#ifndef REPROBLAS_EXACT_MPI_H_
#define REPROBLAS_EXACT_MPI_H_

#include <mpi.h>

#include "reproblas_exact.h"
#include "reproblas_exact_pieces.h"

#ifdef __cplusplus
extern "C" {
#endif

double reproblas_exact_global_dsum(size_t n, const double *x, ptrdiff_t incx, MPI_Comm comm);
float reproblas_exact_global_ssum(size_t n, const float *x, ptrdiff_t incx, MPI_Comm comm);
void reproblas_exact_global_zsum(size_t n, const void *x, ptrdiff_t incx, MPI_Comm comm, void *result);
void reproblas_exact_global_csum(size_t n, const void *x, ptrdiff_t incx, MPI_Comm comm, void *result);

double reproblas_exact_global_dmean(size_t n, const double *x, ptrdiff_t incx, MPI_Comm comm);
float reproblas_exact_global_smean(size_t n, const float *x, ptrdiff_t incx, MPI_Comm comm);
void reproblas_exact_global_zmean(size_t n, const void *x, ptrdiff_t incx, MPI_Comm comm, void *result);
void reproblas_exact_global_cmean(size_t n, const void *x, ptrdiff_t incx, MPI_Comm comm, void *result);

double reproblas_exact_global_dnrm2(size_t n, const double *x, ptrdiff_t incx, MPI_Comm comm);
float reproblas_exact_global_snrm2(size_t n, const float *x, ptrdiff_t incx, MPI_Comm comm);
double reproblas_exact_global_dznrm2(size_t n, const void *x, ptrdiff_t incx, MPI_Comm comm);
float reproblas_exact_global_scnrm2(size_t n, const void *x, ptrdiff_t incx, MPI_Comm comm);

double reproblas_exact_global_ddot(size_t n, const double *x, ptrdiff_t incx, const double *y, ptrdiff_t incy,
                                   MPI_Comm comm);
float reproblas_exact_global_sdot(size_t n, const float *x, ptrdiff_t incx, const float *y, ptrdiff_t incy,
                                  MPI_Comm comm);
void reproblas_exact_global_zdotu(size_t n, const void *x, ptrdiff_t incx, const void *y, ptrdiff_t incy,
                                  MPI_Comm comm, void *result);
void reproblas_exact_global_cdotu(size_t n, const void *x, ptrdiff_t incx, const void *y, ptrdiff_t incy,
                                  MPI_Comm comm, void *result);
void reproblas_exact_global_zdotc(size_t n, const void *x, ptrdiff_t incx, const void *y, ptrdiff_t incy,
                                  MPI_Comm comm, void *result);
void reproblas_exact_global_cdotc(size_t n, const void *x, ptrdiff_t incx, const void *y, ptrdiff_t incy,
                                  MPI_Comm comm, void *result);

uint64_t reproblas_exact_global_ddigest(size_t n, const double *x, ptrdiff_t incx, MPI_Comm comm);
uint64_t reproblas_exact_global_sdigest(size_t n, const float *x, ptrdiff_t incx, MPI_Comm comm);
uint64_t reproblas_exact_global_zdigest(size_t n, const void *x, ptrdiff_t incx, MPI_Comm comm);
uint64_t reproblas_exact_global_cdigest(size_t n, const void *x, ptrdiff_t incx, MPI_Comm comm);

/* The ranks must agree on ddof, groups, each, and whether there are weights: a rank with no elements
 * passes any pointer but NULL for them. With each, they pass the same n, and result i is of every
 * rank's element i. All get the same status. */
REPROBLAS_EXACT_STATUS reproblas_exact_global_dreduce(reproblas_exact_statistic statistic, size_t n, const double *x, ptrdiff_t incx,
                                                      const reproblas_exact_options *options, MPI_Comm comm, double *results);
REPROBLAS_EXACT_STATUS reproblas_exact_global_sreduce(reproblas_exact_statistic statistic, size_t n, const float *x, ptrdiff_t incx,
                                                      const reproblas_exact_options *options, MPI_Comm comm, float *results);
REPROBLAS_EXACT_STATUS reproblas_exact_global_zreduce(reproblas_exact_statistic statistic, size_t n, const void *x, ptrdiff_t incx,
                                                      const reproblas_exact_options *options, MPI_Comm comm, void *results);
REPROBLAS_EXACT_STATUS reproblas_exact_global_creduce(reproblas_exact_statistic statistic, size_t n, const void *x, ptrdiff_t incx,
                                                      const reproblas_exact_options *options, MPI_Comm comm, void *results);

/* Sets *rank to the lowest that has such an element, and returns the index there. Without one, both are -1. */
ptrdiff_t reproblas_exact_global_dfirst_nonfinite(size_t n, const double *x, ptrdiff_t incx, const bool *mask, MPI_Comm comm, int *rank);
ptrdiff_t reproblas_exact_global_sfirst_nonfinite(size_t n, const float *x, ptrdiff_t incx, const bool *mask, MPI_Comm comm, int *rank);
ptrdiff_t reproblas_exact_global_zfirst_nonfinite(size_t n, const void *x, ptrdiff_t incx, const bool *mask, MPI_Comm comm, int *rank);
ptrdiff_t reproblas_exact_global_cfirst_nonfinite(size_t n, const void *x, ptrdiff_t incx, const bool *mask, MPI_Comm comm, int *rank);

/* Replaces each of n accumulators by its sum over the ranks. Each rank passes the same n. */
void reproblas_exact_allreduce(size_t n, reproblas_exact_accumulator *s, MPI_Comm comm);

/* Replaces each total by its sum over the ranks. Each rank has the same number of them. If any
 * has no memory, all get that status, and keep their totals. */
REPROBLAS_EXACT_STATUS reproblas_exact_sums_allreduce(reproblas_exact_sums *sums, MPI_Comm comm);

/* reproblas_exact_pieces_results, of the pieces of every rank. Each passes the same n and roots. */
void reproblas_exact_pieces_global_results(reproblas_exact_pieces *pieces, size_t n, const bool *roots,
                                           double *results, MPI_Comm comm);

/* Starts the same, and never waits for another rank. Up to 20 results then travel, and any more go in
 * reproblas_exact_pieces_wait, which is collective too. The arrays must stay unchanged until then. MPI
 * never matches a blocking call with this one, so a rank that makes one in its place hangs the job. */
void reproblas_exact_pieces_start(reproblas_exact_pieces *pieces, size_t n, const bool *roots, MPI_Comm comm);

#ifdef __cplusplus
}
#endif

#endif
