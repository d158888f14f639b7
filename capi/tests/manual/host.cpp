// Runs the manual's C++ examples on two ranks.
#include "c-cpp-1.head"

#include <cmath>
#include <numeric>

#include "../exact/check.h"

static void reductions(MPI_Comm comm, int rank) {
  const double big = rank ? -0x1p60 : 0x1p60;
  const std::vector<double> x{3, 4}, r{1, 2}, t{rank ? 7.0 : 1.0, NAN, 1}, q{big, 1, 5, -big};
  const bool is_wet[] = {true, false, true};
  const std::vector<int> cell_of_particle{0, 0, 2, 0};
  const size_t n = 3, cells = 3;
  const auto potential = [&](size_t i) { return i ? double(i) : big; };
  bool is_reported = false;
  const auto report = [&](int, ptrdiff_t) { is_reported = true; };
#include "c-cpp-1.body"
  CHECK(norm == 5 && rr == 10 && spread == 3 && !is_reported && total == 6);
  CHECK((density == std::vector<double>{1, 0, 5}));
}

static void algorithms() {
  struct Cell {
    double mass;
  };
  const std::vector<Cell> cells{{0x1p60}, {1}, {1}, {1}, {-0x1p60}};
#include "c-cpp-2.body"
  CHECK(mass == 3);
}

int main() {
  MPI_Init(nullptr, nullptr);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  reductions(MPI_COMM_WORLD, rank);
  algorithms();
  return MPI_Finalize();
}
