/* A vector of N elements: in uneven blocks over the ranks with PARALLEL, and serial without. */
#define _GNU_SOURCE
#ifdef PARALLEL
#include <mpi.h>
#endif
#include <reproblas_sundials.h>

#include "../exact/check.h"

enum { N = 203 };

static SUNContext context;
static int rank, ranks = 1, first, count = N;

static inline void start(int expected_ranks) {
#ifdef PARALLEL
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  first = N * rank * rank / (ranks * ranks);
  count = N * (rank + 1) * (rank + 1) / (ranks * ranks) - first;
#endif
  CHECK(ranks == expected_ranks && rank < ranks);
#if SUNDIALS_VERSION_MAJOR < 7
  CHECK(!SUNContext_Create(NULL, &context));
#else
  CHECK(!SUNContext_Create(SUN_COMM_NULL, &context));
#endif
}

#ifdef PARALLEL
#define NEW_VECTOR() N_VNew_Parallel(MPI_COMM_WORLD, count, N, context)
#define MAKE_EXACT reproblas_exact_nvector_parallel
#define ENABLE_FUSED N_VEnableFusedOps_Parallel
#define DIGEST(v) reproblas_exact_global_ddigest(count, N_VGetArrayPointer(v), 1, MPI_COMM_WORLD)
#define FINISH() MPI_Finalize()
#else
#define NEW_VECTOR() N_VNew_Serial(N, context)
#define MAKE_EXACT reproblas_exact_nvector_serial
#define ENABLE_FUSED N_VEnableFusedOps_Serial
#define DIGEST(v) reproblas_exact_ddigest(count, N_VGetArrayPointer(v), 1)
#define FINISH() 0
#endif
