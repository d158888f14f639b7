/* Calls the MPI library and nothing else of ours, on two ranks. */
#include <reproblas_exact_mpi.h>

int main(void) {
  int rank;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double x[] = {rank ? -1e300 : 1e300, 1};
  double sum = reproblas_exact_global_dsum(2, x, 1, MPI_COMM_WORLD);
  MPI_Finalize();
  return sum != 2;
}
