/* Runs the manual's C examples on two ranks. Where big terms cancel between them, only an exact sum is right. */
#define _GNU_SOURCE
#include "solver-c-1.head"
#include "solver-c-2.head"

#include <binnedBLAS.h>
#include <binnedMPI.h>
#include <math.h>

#include "../exact/check.h"

static MPI_Comm comm;
static int rank;
static double big;

static void out_of_memory(void) { abort(); }

static void groups(void) {
  enum { BASINS = 2 };
  const size_t n = 4;
  const double t[] = {big, 3, NAN, 5}, volume[] = {1, 2, 1, 4};
  const bool is_wet[] = {true, true, false, true};
  const int32_t basin[] = {0, 0, -1, 1};
#include "c-c-2.body"
  CHECK(heat[0] == 12 && heat[1] == 40);
}

static void accumulator(void) {
  const size_t n = 3;
  const double mass[] = {big, 1, 3}, v[] = {1, 2, 4};
#include "c-c-3.body"
  CHECK(total == 52);
}

static void binned(void) {
  const int n = 2;
  const double x[] = {big, 1};
#include "c-c-4.body"
  CHECK(total == 2);
}

static void pieces_of_tiles(void) {
  enum { count = 2, nx = 2, ny = 3, ld = 3 };
  const struct {
    double r[ny * ld], w[ny * ld];
  } tiles[count] = {{{1, 1, NAN, 1, 1, NAN, 1, 1, NAN}, {big, 1, NAN, 2, 3, NAN, 4, 5, NAN}},
                    {{2, 2, NAN, 2, 0, NAN, 0, 0, NAN}, {1, 1, NAN, 1, 1, NAN, 1, 1, NAN}}};
#include "solver-c-1.body"
  CHECK(dots[0] == 42 && dots[1] == 6);
}

/* Each rank has one brick, and they share a face: the nodes with ids 4 to 7. */
static void assembly(void) {
  enum { nodes = 8, elements = 1 };
  int64_t global_id[nodes];
  int32_t node[8];
  double force[8 * 3], f[nodes * 3];
  for (int i = 0; i < 8; i++) global_id[i] = 4 * rank + i, node[i] = 7 - i;
  for (int i = 0; i < 8 * 3; i++) force[i] = 10 * global_id[node[i / 3]] + i % 3;
#include "solver-c-2.body"
  for (int i = 0; i < nodes * 3; i++) {
    const int64_t id = global_id[i / 3];
    CHECK(f[i] == (id / 4 == 1 ? 2 : 1) * (10 * id + i % 3));
  }
}

/* In the wrong order, the 1s are lost. */
static void stencil(void) {
  const int j = 0;
  const double centre[] = {0}, above[] = {big}, below[] = {-big}, left[] = {1}, right[] = {1};
  double y[1];
#include "solver-c-4.body"
  CHECK(y[j] == -2);
}

int main(void) {
  MPI_Init(NULL, NULL);
  comm = MPI_COMM_WORLD;
  MPI_Comm_rank(comm, &rank);
  big = rank ? -0x1p60 : 0x1p60;
  groups();
  accumulator();
  binned();
  pieces_of_tiles();
  assembly();
  stencil();
  return MPI_Finalize();
}
