/* Counts the collectives of a program that it is linked into. */
#include <mpi.h>

static int count;

int collectives(void) { return count; }

int MPI_Allreduce(const void *ours, void *all, int n, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  count++;
  return PMPI_Allreduce(ours, all, n, type, op, comm);
}
