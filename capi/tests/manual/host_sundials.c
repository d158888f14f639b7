/* Runs the manual's SUNDIALS example on two ranks. */
#define _GNU_SOURCE
#include "solver-c-3.head"

#include "../exact/check.h"

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm comm = MPI_COMM_WORLD;
  int rank;
  MPI_Comm_rank(comm, &rank);
  SUNContext context;
#if SUNDIALS_VERSION_MAJOR < 7
  CHECK(!SUNContext_Create(&comm, &context));
#else
  CHECK(!SUNContext_Create(comm, &context));
#endif
  const sunindextype local = 2, global = 4;
#include "solver-c-3.body"
  N_Vector ones = N_VClone(y);
  N_VConst(1, ones);
  N_VConst(1, y);
  N_VGetArrayPointer(y)[0] = rank ? -0x1p60 : 0x1p60;
  CHECK(N_VDotProd(ones, y) == 2);
  return MPI_Finalize();
}
