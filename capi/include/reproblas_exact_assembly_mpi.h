/* reproblas_exact_assembly_mpi.h: a plan for a mesh that is split over the ranks of a communicator.
 *
 * Link with -lbinnedmpi -lreproblas. Each rank lists the nodes that it holds, its own and its ghosts
 * alike, by their global ids. Ids are not negative, and may come in any order, with gaps. A target is
 * a position in that list. Making the plan is collective. If any rank has a bad target, or an id
 * twice, all print the same reason, and the job ends.
 *
 * The functions of reproblas_exact_assembly.h then give each rank, for each of its nodes, the sum of
 * every rank's terms. All ranks make the same calls in the same order, from one thread at a time.
 * A call has one message each way between ranks that share nodes, and no collective. So a rank that
 * has a bad argument, or finds a neighbour using another plan, type or number of components, prints
 * the reason and ends the whole job. One that leaves the call out keeps its neighbours waiting.
 *
 * A plan may outlast its communicator, and may be freed after MPI_Finalize.
 */
#ifndef REPROBLAS_EXACT_ASSEMBLY_MPI_H_
#define REPROBLAS_EXACT_ASSEMBLY_MPI_H_

#include <mpi.h>

#include "reproblas_exact_assembly.h"

#ifdef __cplusplus
extern "C" {
#endif

reproblas_exact_assembly *reproblas_exact_global_assembly_new(size_t nodes, const int64_t *ids, size_t nterms,
                                                              const int32_t *targets, MPI_Comm comm);
reproblas_exact_assembly *reproblas_exact_global_assembly_new_64(size_t nodes, const int64_t *ids, size_t nterms,
                                                                 const int64_t *targets, MPI_Comm comm);

#ifdef __cplusplus
}
#endif

#endif
