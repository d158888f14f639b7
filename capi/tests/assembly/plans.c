/* Usage: plans [MISTAKE]. The C functions, in one process or with GLOBAL over the ranks of a chain. */
#define _GNU_SOURCE
#ifdef GLOBAL
#include <reproblas_exact_assembly_mpi.h>
#endif
#include <reproblas_exact_assembly.h>

#include "../exact/check.h"

/* Each link gives its two ends four terms, of which the small ones outlast the large. */
enum { LINKS = 3000, NODES = LINKS + 1, TERMS = 4 * LINKS };
static int32_t targets[TERMS];
static int64_t wide[TERMS], ids[NODES];
static double terms[2 * TERMS], sums[2 * NODES];
static float singles[2 * TERMS], single_sums[2 * NODES];
static int rank, ranks = 1, teams;

static void counting_team(void (*work)(void *), void *context) {
  teams++;
  reproblas_exact_openmp_team(work, context);
}

/* The first component's terms are 2^80, -2^80 and two 1s inside the chain, and the second's twice those. */
static void check(const double *values, const float *narrow, int step, int apart) {
  for (int i = 0; i < NODES; i++) {
    const double expected = ids[i] == 0 ? 0x1p80 : ids[i] == ranks * LINKS ? -0x1p80 : 2;
    for (int c = 0; c < 2; c++) {
      CHECK(same(values[i * step + c * apart], (c + 1) * expected));
      CHECK(same_float(narrow[i * step + c * apart], (float)((c + 1) * expected)));
    }
  }
}

static void fill(int step, int apart) {
  const double each[] = {0x1p80, 1, -0x1p80, 1};
  for (int i = 0; i < 2 * TERMS; i++) {
    const int at = i / 2 * step + i % 2 * apart;
    singles[at] = (float)(terms[at] = (i % 2 + 1) * each[i / 2 % 4]);
  }
  memset(sums, 1, sizeof sums);
  memset(single_sums, 1, sizeof single_sums);
}

int main(int argc, char **argv) {
#ifdef GLOBAL
  MPI_Comm comm;
  MPI_Init(NULL, NULL);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &ranks);
  CHECK(ranks == 3);
#endif
#define MISTAKE(name) (argc > 1 && rank == ranks - 1 && !strcmp(argv[1], name))
  for (int i = 0; i < NODES; i++) ids[i] = rank * LINKS + i;
  for (int i = 0; i < TERMS; i++) wide[i] = targets[i] = i / 4 + i / 2 % 2;
  if (MISTAKE("target")) targets[5] = NODES;
  if (MISTAKE("id")) ids[7] = ids[2];
#ifdef GLOBAL
  reproblas_exact_assembly *plan = reproblas_exact_global_assembly_new(NODES, ids, TERMS, targets, comm);
  reproblas_exact_assembly *other = reproblas_exact_global_assembly_new_64(NODES, ids, TERMS, wide, comm);
  MPI_Comm_free(&comm);
#else
  reproblas_exact_assembly *plan = reproblas_exact_assembly_new(NODES, TERMS, targets);
  reproblas_exact_assembly *other = reproblas_exact_assembly_new_64(NODES, TERMS, wide);
#endif
  reproblas_exact_assembly_use_openmp(plan);
  reproblas_exact_assembly_set_team(other, counting_team);
  set_mode();

  fill(2, 1);
  reproblas_exact_assembly_dsum(MISTAKE("plan") ? other : plan, 2, TERMS - MISTAKE("length"), terms, NODES,
                                MISTAKE("overlap") ? terms + 9 : MISTAKE("null") ? NULL : sums);
  reproblas_exact_assembly_ssum(other, 2, TERMS, singles, NODES, single_sums);
  check(sums, single_sums, 2, 1);

  fill(1, TERMS);
  reproblas_exact_assembly_dsum_arrays(other, 2, TERMS, (const double *[]){terms, terms + TERMS}, NODES,
                                       (double *[]){sums, sums + NODES - MISTAKE("arrays")});
  reproblas_exact_assembly_ssum_arrays(plan, 2, TERMS, (const float *[]){singles, singles + TERMS}, NODES,
                                       (float *[]){single_sums, single_sums + NODES});
  check(sums, single_sums, 1, NODES);
  CHECK(teams == 2);
  check_mode_is_kept();

  fedisableexcept(FE_ALL_EXCEPT);
  reproblas_exact_assembly_free(plan);
#ifdef GLOBAL
  MPI_Finalize();
#endif
  reproblas_exact_assembly_free(other);
  reproblas_exact_assembly_free(NULL);
}
