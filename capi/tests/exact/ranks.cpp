// Every reduction over ranks gives the bits of the serial one. An argument names a mistake to make.
#include <mpi.h>

#include <cmath>
#include <reproblas_exact.hpp>
#include <string>

#include "check.h"

namespace exact = reproblas::exact;

static int rank, ranks;
static const int N = 600;

template <class T>
static bool equal(T a, T b) { return !memcmp(&a, &b, sizeof a); }

// This rank's elements. With several ranks, the first has none.
template <class T>
static std::vector<T> mine(const std::vector<T> &all) {
  std::vector<T> part;
  for (size_t i = 0; i < all.size(); i++) {
    if (ranks == 1 || 1 + int(i * 7 / 5) % (ranks - 1) == rank) part.push_back(all[i]);
  }
  return part;
}

// Terms whose large ones cancel, leaving those of about this size.
template <class T, class Real>
static std::vector<T> terms(Real small, int seed) {
  std::vector<T> all(N);
  const int parts = sizeof(T) / sizeof(Real);
  for (int i = 0; i < N * parts; i++) {
    const int k = i / parts;
    reinterpret_cast<Real *>(all.data())[i] = k % 3 == 1 ? small : Real((1 - k % 3) * (k / 3 + seed + i % parts)) * Real(1e15);
  }
  return all;
}

template <class T, class Real>
static void reductions(Real small) {
  const std::vector<T> x = terms<T>(small, 1), y = terms<T>(Real(0.3), 5), my_x = mine(x), my_y = mine(y);
  CHECK(equal(exact::global_sum(my_x, MPI_COMM_WORLD), exact::sum(x)));
  CHECK(equal(exact::global_mean(my_x, MPI_COMM_WORLD), exact::mean(x)));
  CHECK(equal(exact::global_nrm2(my_x, MPI_COMM_WORLD), exact::nrm2(x)));
  CHECK(equal(exact::global_dot(my_x, my_y, MPI_COMM_WORLD), exact::dot(x, y)));
  CHECK(equal(exact::global_dotc(my_x, my_y, MPI_COMM_WORLD), exact::dotc(x, y)));
  CHECK(exact::global_digest(my_x, MPI_COMM_WORLD) == exact::digest(x));
}

static void totals() {
  const std::vector<double> x = terms<double>(1e-320, 1);
  exact::accumulator one, whole;
  std::vector<exact::accumulator> two(2);
  exact::sums scattered(3);
  for (double term : mine(x)) {
    one += term;
    two[1] += term;
    scattered.add_at(1, term);
  }
  two[0] += 1;
  exact::allreduce(one, MPI_COMM_WORLD);
  exact::allreduce(two, MPI_COMM_WORLD);
  exact::allreduce(scattered, MPI_COMM_WORLD);
  whole.add_sum(x);
  CHECK(one.to_bytes() == whole.to_bytes() && two[1].to_bytes() == whole.to_bytes() && two[0].value() == ranks);
  CHECK(same(scattered.values()[1], whole.value()) && same(scattered.values()[2], 0) && !same(whole.value(), 0));
}

static void make_mistake(const std::string &mistake) {
  double x[] = {1};
  if (mistake == "call") rank ? exact::global_sum(x, MPI_COMM_WORLD) : exact::global_mean(x, MPI_COMM_WORLD);
  if (mistake == "length") reproblas_exact_global_dsum(rank - 1, x, 1, MPI_COMM_WORLD);
  if (mistake == "comm") exact::global_sum(x, MPI_COMM_NULL);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (argc > 1) make_mistake(argv[1]);
  set_mode();
  for (int tiny = 0; tiny < 2; tiny++) {
    reductions<double>(tiny ? 1e-320 : 0.1);
    reductions<float>(tiny ? 1e-42f : 0.1f);
    reductions<std::complex<double>>(tiny ? 1e-320 : 0.1);
    reductions<std::complex<float>>(tiny ? 1e-42f : 0.1f);
  }
  totals();
  check_mode_is_kept();
  fesetenv(FE_DFL_ENV);
  MPI_Finalize();
}
