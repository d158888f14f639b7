// Masks, weights, groups and the first element that isn't finite, alone and over any number of
// ranks. The true results are short, so they are written out. An argument names a mistake to make.
#include <mpi.h>
#include <sys/resource.h>
#include <unistd.h>

#include <limits>
#include <reproblas_exact.hpp>
#include <string>

#include "check.h"

namespace exact = reproblas::exact;
using std::vector;

static int rank, ranks;
static bool is_global;

// The rank that has element i. With several, the first has none.
static int owner(size_t i) { return ranks == 1 ? 0 : 1 + int(i % size_t(ranks - 1)); }

template <class T>
static vector<T> mine(const vector<T> &all) {
  vector<T> part;
  for (size_t i = 0; i < all.size(); i++) {
    if (!is_global || owner(i) == rank) part.push_back(all[i]);
  }
  return part;
}

#define RESULT(terms, statistic) (is_global ? (terms).over(MPI_COMM_WORLD).statistic : (terms).statistic)

// Each element is a real number times unit, whose size is 1.
template <class T, class Real>
static void statistics(T unit) {
  const auto of = [&](const vector<Real> &reals) {
    vector<T> all;
    for (Real x : reals) all.push_back(x * unit);
    return all;
  };
  // A plain sum loses every small term beside big, and a plain variance everything beside far.
  const Real big = Real(1e30), far = Real(1 << 22) * Real(sizeof(Real) == 8 ? 1 << 28 : 1);
  const vector<T> spread = mine(of({far + 2, far + 4, far + 4, far + 4, far + 5, far + 5, far + 7, far + 9}));
  CHECK(RESULT(exact::reduce(spread), var()) == 4 && RESULT(exact::reduce(spread), stddev()) == 2);
  CHECK(RESULT(exact::reduce(spread), var(6)) == 16 && RESULT(exact::reduce(spread), stddev(6)) == 4);
  const vector<T> few = mine(of({far + 2, far + 4, far + 5, far + 7, far + 9}));
  CHECK(RESULT(exact::reduce(few).weights(mine<float>({1, 3, 2, 1, 1})), var(6)) == 16);
  const vector<T> sides = mine(of({-3, 4, -12}));
  CHECK(RESULT(exact::reduce(sides), asum()) == 19 && RESULT(exact::reduce(sides), nrm2()) == 13);

  vector<T> all = of({big, 3, 0, -big, 5, 0, -2});
  reinterpret_cast<Real *>(&all[3])[-1] = std::numeric_limits<Real>::quiet_NaN();
  all[5] = std::numeric_limits<Real>::infinity();
  const vector<T> x = mine(all);
  const vector<char> mask = mine<char>({1, 7, 0, 1, 1, 0, 1}), later = mine<char>({1, 1, 0, 1, 1, 1, 1});
  const vector<double> w = mine<double>({0.5, 2, 9, 0.5, 4, 9, 1});
  const vector<float> singles(w.begin(), w.end());
  const auto terms = exact::reduce(x).mask(mask);
  CHECK(RESULT(terms, sum()) == Real(6) * unit);
  CHECK(RESULT(terms.weights(w), sum()) == Real(24) * unit && RESULT(terms.weights(singles), mean()) == Real(3) * unit);

  const vector<int> keys = mine<int>({2, 2, -1, 2, 0, 99, 0});
  const vector<size_t> wide = mine<size_t>({2, 2, 1, 2, 0, 1, 0}), halves = mine<size_t>({0, 0, 0, 0, 1, 1, 1, 1});
  CHECK(RESULT(terms.groups(keys, 4), sum()) == of({3, 0, 3, 0}));
  CHECK(RESULT(terms.weights(w).groups(wide, 3), sum()) == of({18, 0, 6}));
  CHECK(RESULT(exact::reduce(spread).groups(halves, 2), var()) == (vector<Real>{0.75, 2.75}));
  CHECK(RESULT(exact::reduce(sides).groups(mine<int>({1, 0, 1}), 2), mean()) == of({4, -7.5}));

  // Element 5 may be on a lower rank than element 2.
  const auto is_at = [](exact::place found, size_t i) {
    return found && (is_global ? found.rank == owner(i) && size_t(found.index) == i / size_t(ranks > 1 ? ranks - 1 : 1)
                               : found.rank == 0 && size_t(found.index) == i);
  };
  CHECK(is_at(RESULT(exact::reduce(x), first_nonfinite()), is_global && owner(5) < owner(2) ? 5 : 2));
  CHECK(is_at(RESULT(exact::reduce(x).mask(later), first_nonfinite()), 5));
  const exact::place none = RESULT(terms, first_nonfinite());
  CHECK(!none && none.rank == -1 && none.index == -1);

  const vector<T> own = of({Real(rank), ranks < 3 || rank == 1 ? 1 : rank == 0 ? big : rank == 2 ? -big : 0});
  const vector<T> totals = of({Real(ranks * (ranks - 1) / 2), Real(ranks < 3 ? ranks : 1)});
  CHECK(RESULT(exact::reduce(own).each(), sum()) == (is_global ? totals : own));
}

// What only the C functions offer: increments, no options, and results in the place of x.
static void in_c() {
  double x[] = {1, -1, 2, -1, 6}, result = 0;
  const bool mask[] = {true, true, false};
  reproblas_exact_options options = {};
  SUCCEEDS(reproblas_exact_dreduce(REPROBLAS_EXACT_VAR, 2, x, 2, nullptr, &result));
  CHECK(result == 0.25);
  options.mask = mask;
  SUCCEEDS(reproblas_exact_dreduce(REPROBLAS_EXACT_MEAN, 3, x + 4, -2, &options, &result));
  CHECK(result == 4);
  options = {};
  options.each = 1;
  SUCCEEDS(reproblas_exact_global_dreduce(REPROBLAS_EXACT_SUM, 5, x + 4, -1, &options, MPI_COMM_WORLD, x));
  CHECK(x[0] == 6 * ranks && x[2] == 2 * ranks && x[4] == ranks);
  x[0] = std::numeric_limits<double>::infinity();
  CHECK(reproblas_exact_dfirst_nonfinite(3, x + 4, -2, nullptr) == 2);
}

// The last rank has ever more room, until the call succeeds. Each failure must be everyone's.
template <class Call, class IsUnchanged>
static void sweep(Call call, IsUnchanged is_unchanged) {
  rlimit uncapped;
  CHECK(!getrlimit(RLIMIT_AS, &uncapped));
  for (size_t room = 2;; room = 2 * room + 10) {
    size_t pages;
    FILE *sizes = fopen("/proc/self/statm", "r");
    CHECK(sizes && fscanf(sizes, "%zu", &pages) == 1 && !fclose(sizes));
    const rlimit capped = {pages * size_t(getpagesize()) + (room << 20), uncapped.rlim_max};
    CHECK(rank + 1 < ranks || !setrlimit(RLIMIT_AS, &capped));
    int status = call(), failures;
    CHECK(!setrlimit(RLIMIT_AS, &uncapped));
    MPI_Allreduce(&status, &failures, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(failures == 0 ? room > 2 : failures == ranks && room < 1000 && is_unchanged());
    if (failures == 0) return;
  }
}

static void run_out_of_memory() {
  // The totals grow from 48 bytes to 592 as they merge, so one try runs out between two messages.
  // The groups' totals are more than a spare block can lend. Every 1024 totals cost two messages.
  vector<double> terms(50000, rank ? 1e-100 : 1e100), results(4 * terms.size(), -1);
  exact::sums sums(terms.size());
  sums.add(terms);
  sweep([&] { return reproblas_exact_sums_allreduce(sums.get(), MPI_COMM_WORLD); }, [&] { return sums.values() == terms; });
  CHECK(sums.values() == vector<double>(terms.size(), 1e100));
  const int32_t key = 0;
  reproblas_exact_options options = {};
  options.keys = &key;
  options.groups = results.size();
  sweep([&] { return reproblas_exact_global_dreduce(REPROBLAS_EXACT_SUM, 1, &terms[0], 1, &options, MPI_COMM_WORLD, &results[0]); },
        [&] { return results[0] == -1; });
  CHECK(results[0] == 1e100 && results.back() == 0);
}

static void make_mistake(const std::string &mistake) {
  const vector<double> x(2), own(size_t(1 + rank));
  const int keys[] = {0, 2 * rank};
  const bool mask[] = {true, true};
  const auto terms = exact::reduce(x).over(MPI_COMM_WORLD);
  if (mistake == "key") terms.groups(keys, 2).sum();
  if (mistake == "kept_key") terms.mask(mask).groups(keys, 2).sum();
  if (mistake == "groups") terms.groups(keys, size_t(3 + rank)).sum();
  if (mistake == "each") exact::reduce(own).each().over(MPI_COMM_WORLD).sum();
  if (mistake == "ddof") terms.var(rank);
  if (mistake == "weights") terms.weights(x).asum();
  if (mistake == "size") terms.weights(own).sum();
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (argc > 1 && argv[1] == std::string("memory")) {
    run_out_of_memory();
  } else if (argc > 1) {
    make_mistake(argv[1]);
  }
  set_mode();
  for (bool over_ranks : {false, true}) {
    is_global = over_ranks;
    statistics<double, double>(1);
    statistics<float, float>(-1);
    statistics<std::complex<double>, double>({0, 1});
    statistics<std::complex<float>, float>({0, -1});
  }
  in_c();
  check_mode_is_kept();
  fesetenv(FE_DFL_ENV);
  MPI_Finalize();
}
