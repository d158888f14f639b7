// Usage: plans [sizes]. The C++ class, on two ranks.
#include <mpi.h>

#include <array>
#include <reproblas_exact_assembly.hpp>

#include "../exact/check.h"

namespace exact = reproblas::exact;

int main(int argc, char **) {
  int rank, ranks;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  CHECK(ranks == 2);

  const std::vector<size_t> targets = {0, 1, 0, 0};
  const float pairs[] = {1e30f, 1, 5, 6, 2, 1e30f, -1e30f, -1e30f};
  std::vector<float> narrow(4);
  exact::assembly plan(2, targets);
  plan.sum(2, pairs, narrow);
  CHECK((narrow == std::vector<float>{2, 1, 5, 6}));

  // The ranks share the node 70.
  plan = exact::global_assembly(std::array<int, 2>{{70, rank}}, targets, MPI_COMM_WORLD);
  exact::use_openmp(plan);
  const std::vector<double> x = {rank ? 1e30 : -1e30, 5, 1, 2}, y = {1, 6, 1, 1};
  double fx[2], fy[3];
  plan.sum_arrays(x, fx, y, exact::view(fy, argc > 1 && rank ? 3 : 2));
  CHECK(fx[0] == 6 && fx[1] == 5 && fy[0] == 6 && fy[1] == 6);
  MPI_Finalize();
}
