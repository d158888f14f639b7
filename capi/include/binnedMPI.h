/* binnedMPI.h: MPI datatypes for the accumulators of binned.h, and operations that add them.
 *
 * Part of reproblas, with the names and signatures of ReproBLAS 2.1.
 * Link with -lbinnedmpi -lreproblas.
 *
 * Call these between MPI_Init and MPI_Finalize. Each handle is made once, and freed at
 * MPI_Finalize: don't free it yourself. Use an operation only with the datatype beside it here, at
 * the same fold. An illegal fold, or a datatype from elsewhere, ends the job with a message.
 */
#ifndef BINNEDMPI_H_
#define BINNEDMPI_H_

#include <mpi.h>

#include "binned.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One packed accumulator. */
MPI_Datatype binnedMPI_DOUBLE_BINNED(int fold);
MPI_Op binnedMPI_DBDBADD(int fold);

MPI_Datatype binnedMPI_FLOAT_BINNED(int fold);
MPI_Op binnedMPI_SBSBADD(int fold);

MPI_Datatype binnedMPI_DOUBLE_COMPLEX_BINNED(int fold);
MPI_Op binnedMPI_ZBZBADD(int fold);

MPI_Datatype binnedMPI_FLOAT_COMPLEX_BINNED(int fold);
MPI_Op binnedMPI_CBCBADD(int fold);

/* A sum of squares: its scale, and straight after it a packed real accumulator. */
MPI_Datatype binnedMPI_DOUBLE_BINNED_SCALED(int fold);
MPI_Op binnedMPI_DBDBADDSQ(int fold);

MPI_Datatype binnedMPI_FLOAT_BINNED_SCALED(int fold);
MPI_Op binnedMPI_SBSBADDSQ(int fold);

#ifdef __cplusplus
}
#endif

#endif
