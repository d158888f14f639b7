/* reproblas_exact_assembly.h: adding terms to the nodes of a mesh. Link with -lreproblas.
 *
 * A plan is made once, from the node that each term goes to: its target. Each call then does
 *
 *     sums[targets[i]] += terms[i]
 *
 * from zero, with each sum correctly rounded. So the sums depend on neither the order of the terms
 * nor the numbering of the nodes. reproblas_exact_assembly_mpi.h makes a plan over ranks.
 *
 * A bad argument prints the function and the reason, and aborts, with nothing written. A lack of
 * memory aborts too. A process has fewer than 2^30 nodes and 2^32 terms in a plan.
 */
#ifndef REPROBLAS_EXACT_ASSEMBLY_H_
#define REPROBLAS_EXACT_ASSEMBLY_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct reproblas_exact_assembly reproblas_exact_assembly;

/* Each target is from 0 to nodes - 1. The plan keeps no pointer to them. */
reproblas_exact_assembly *reproblas_exact_assembly_new(size_t nodes, size_t nterms, const int32_t *targets);
reproblas_exact_assembly *reproblas_exact_assembly_new_64(size_t nodes, size_t nterms, const int64_t *targets);

/* It takes null too. */
void reproblas_exact_assembly_free(reproblas_exact_assembly *plan);

/* Overwrites each node's sum. Each term, and each sum, is `components` adjacent numbers. nterms and
 * nodes must be the plan's, and the two arrays must not overlap. A node with no terms gets +0. */
void reproblas_exact_assembly_dsum(reproblas_exact_assembly *plan, size_t components, size_t nterms,
                                   const double *terms, size_t nodes, double *sums);
void reproblas_exact_assembly_ssum(reproblas_exact_assembly *plan, size_t components, size_t nterms,
                                   const float *terms, size_t nodes, float *sums);

/* The same, where component c has its terms in the array terms[c], and its sums in sums[c]. */
void reproblas_exact_assembly_dsum_arrays(reproblas_exact_assembly *plan, size_t components, size_t nterms,
                                          const double *const *terms, size_t nodes, double *const *sums);
void reproblas_exact_assembly_ssum_arrays(reproblas_exact_assembly *plan, size_t components, size_t nterms,
                                          const float *const *terms, size_t nodes, float *const *sums);

/* ---- Threads, which change no bits ---- */

/* A team calls work(context) once on each of its threads, and returns when all have. */
typedef void (*reproblas_exact_team)(void (*work)(void *), void *context);

/* From now on this team shares the plan's large calls. Null, as at first, leaves them to the calling
 * thread. Only that one ever calls MPI. */
void reproblas_exact_assembly_set_team(reproblas_exact_assembly *plan, reproblas_exact_team team);

/* The team of an OpenMP parallel region. Without OpenMP it is the calling thread. */
static inline void reproblas_exact_openmp_team(void (*work)(void *), void *context) {
#ifdef _OPENMP
#pragma omp parallel
#endif
  work(context);
}

static inline void reproblas_exact_assembly_use_openmp(reproblas_exact_assembly *plan) {
  reproblas_exact_assembly_set_team(plan, reproblas_exact_openmp_team);
}

#ifdef __cplusplus
}
#endif

#endif
