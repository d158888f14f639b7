/* Rank 0 of a job whose rank 1 is examples/rust_rank.rs. */
#include <binnedMPI.h>

#include "../check.h"

char context[64];
long checks;

int main(void) {
  int ranks;
  MPI_Init(NULL, NULL);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  CHECK(ranks == 2);

  double terms[] = {1e16, 1}, side = 0x3p300, sum[8] = {0}, squares[7] = {0};
  binnedBLAS_dbdsum(4, 2, terms, 1, sum);
  MPI_Allreduce(MPI_IN_PLACE, sum, 1, binnedMPI_DOUBLE_BINNED(4), binnedMPI_DBDBADD(4), MPI_COMM_WORLD);
  CHECK(binned_ddbconv(4, sum) == 1.5);

  squares[0] = binnedBLAS_dbdssq(3, 1, &side, 1, 0, squares + 1);
  MPI_Allreduce(MPI_IN_PLACE, squares, 1, binnedMPI_DOUBLE_BINNED_SCALED(3), binnedMPI_DBDBADDSQ(3),
                MPI_COMM_WORLD);
  CHECK(squares[0] * sqrt(binned_ddbconv(3, squares + 1)) == 0x5p300);
  MPI_Finalize();
}
