/* Usage: solvers RANKS [plain]. Prints the steps and the digest of CVODE and KINSOL on a chain of cells. */
#include "vector.h"

#include <cvode/cvode.h>
#include <kinsol/kinsol.h>
#include <sunlinsol/sunlinsol_spgmr.h>

/* The sum of each cell's two neighbours, which are 0 past the ends. */
static void neighbours(const double *u, double *sums) {
  double left = 0, right = 0;
#ifdef PARALLEL
  const int below = rank ? rank - 1 : MPI_PROC_NULL, above = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  MPI_Sendrecv(u, 1, MPI_DOUBLE, below, 0, &right, 1, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(u + count - 1, 1, MPI_DOUBLE, above, 0, &left, 1, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#endif
  for (int i = 0; i < count; i++) sums[i] = (i ? u[i - 1] : left) + (i + 1 < count ? u[i + 1] : right);
}

/* Fisher's equation: diffusion, and logistic growth. */
static int fisher(double t, N_Vector y, N_Vector rate, void *data) {
  (void)t, (void)data;
  double *u = N_VGetArrayPointer(y), *f = N_VGetArrayPointer(rate);
  neighbours(u, f);
  for (int i = 0; i < count; i++) f[i] = 30 * (f[i] - 2 * u[i]) + u[i] * (1 - u[i]);
  return 0;
}

static int contraction(N_Vector y, N_Vector image, void *data) {
  (void)data;
  double *u = N_VGetArrayPointer(y), *g = N_VGetArrayPointer(image);
  neighbours(u, g);
  for (int i = 0; i < count; i++) g[i] = 0.4 * g[i] + 1 / (3 + (first + i) % 5 + u[i] * u[i]);
  return 0;
}

static void report(const char *solver, long steps, N_Vector y) {
  const unsigned long long digest = DIGEST(y);
  CHECK(steps > 10);
  if (rank == 0) printf("%s: %ld steps, digest %016llx\n", solver, steps, digest);
}

int main(int argc, char **argv) {
  start(atoi(argv[1]));
  N_Vector y = NEW_VECTOR();
  ENABLE_FUSED(y, 1);
  if (argc == 2) MAKE_EXACT(y);
  long steps;
  double t;

  for (int i = 0; i < count; i++) N_VGetArrayPointer(y)[i] = 1.0 / (1 + first + i);
  void *cvode = CVodeCreate(CV_BDF, context);
  SUNLinearSolver gmres = SUNLinSol_SPGMR(y, SUN_PREC_NONE, 8, context);
  CHECK(!SUNLinSol_SPGMRSetGSType(gmres, SUN_CLASSICAL_GS));
  CHECK(!CVodeInit(cvode, fisher, 0, y) && !CVodeSStolerances(cvode, 1e-6, 1e-9));
  CHECK(!CVodeSetLinearSolver(cvode, gmres, NULL));
  CHECK(!CVode(cvode, 1, y, &t, CV_NORMAL) && !CVodeGetNumSteps(cvode, &steps));
  report("CVODE", steps, y);

  /* With its own parallel vector, KINSOL would sum the Local dot products for these two. */
  const int orthogonalisations[] = {KIN_ORTH_ICWY, KIN_ORTH_DCGS2};
  for (int k = 0; k < 2; k++) {
    N_Vector scale = N_VClone(y);
    void *kinsol = KINCreate(context);
    N_VConst(1, scale);
    N_VConst(0, y);
    CHECK(!KINSetMAA(kinsol, 4) && !KINSetOrthAA(kinsol, orthogonalisations[k]));
    CHECK(!KINInit(kinsol, contraction, y) && !KINSetFuncNormTol(kinsol, 1e-11));
    CHECK(!KINSol(kinsol, y, KIN_FP, scale, scale) && !KINGetNumNonlinSolvIters(kinsol, &steps));
    report("KINSOL", steps, y);
  }
  return FINISH();
}
