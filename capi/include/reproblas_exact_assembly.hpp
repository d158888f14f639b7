// reproblas_exact_assembly.hpp: the plans of reproblas_exact_assembly.h, for C++11 and later.
//
//     reproblas::exact::assembly plan(nodes, targets);
//     auto plan = reproblas::exact::global_assembly(ids, targets, comm);    // include <mpi.h> first
//
//     plan.sum(3, terms, forces);                      // x, y and z lie side by side
//     plan.sum_arrays(tx, fx, ty, fy, tz, fz);         // each has its own terms and sums
//
// The arguments are ranges, as in reproblas_exact.hpp. Ids and targets are integers of any type.
#ifndef REPROBLAS_EXACT_ASSEMBLY_HPP_
#define REPROBLAS_EXACT_ASSEMBLY_HPP_

#include <memory>

#include "reproblas_exact.hpp"
#include "reproblas_exact_assembly.h"

namespace reproblas {
namespace exact {

namespace detail {

template <class Range>
std::vector<int64_t> widened(const Range &integers) {
  static_assert(std::is_integral<element<Range>>::value, "ids and targets must be integers");
  const auto *first = detail::data(integers);
  return std::vector<int64_t>(first, first + detail::size(integers));
}

}  // namespace detail

// It can be moved, but not copied.
class assembly {
 public:
  // No plan yet.
  assembly() = default;
  // Takes over a plan of the C functions.
  explicit assembly(reproblas_exact_assembly *plan) : plan_(plan) {}

  template <class Targets>
  assembly(size_t nodes, const Targets &targets)
      : plan_(reproblas_exact_assembly_new_64(nodes, detail::size(targets), detail::widened(targets).data())) {}

  // Overwrites each node's sum. Each term, and each sum, is so many adjacent numbers.
  template <class Terms, class Sums, class T = detail::element<Terms>>
  void sum(size_t components, const Terms &terms, Sums &&sums) {
    const size_t n = detail::size(terms), m = detail::size(sums), each = components ? components : 1;
    if (n % each || m % each) refuse("sum: a range's size is no multiple of the number of components");
    detail::letter<T>::of(reproblas_exact_assembly_dsum, reproblas_exact_assembly_ssum)(
        get(), components, n / each, detail::data(terms), m / each, detail::data(sums));
  }

  // The same for the terms and then the sums of each component in turn.
  template <class Terms, class Sums, class... Others, class T = detail::element<Terms>>
  void sum_arrays(const Terms &terms, Sums &&sums, Others &&...others) {
    static_assert(sizeof...(others) % 2 == 0, "each component needs its terms and its sums");
    const size_t components = 1 + sizeof...(others) / 2, n = detail::size(terms), m = detail::size(sums);
    const T *from[components];
    T *to[components];
    list(n, m, from, to, terms, sums, others...);
    detail::letter<T>::of(reproblas_exact_assembly_dsum_arrays, reproblas_exact_assembly_ssum_arrays)(
        get(), components, n, from, m, to);
  }

  // For the C functions.
  reproblas_exact_assembly *get() { return plan_.get(); }

 private:
  template <class T>
  static void list(size_t, size_t, const T **, T **) {}
  template <class T, class Terms, class Sums, class... Others>
  static void list(size_t n, size_t m, const T **from, T **to, const Terms &terms, Sums &sums, Others &...others) {
    if (detail::size(terms) != n || detail::size(sums) != m) refuse("sum_arrays: the components' ranges differ in size");
    *from = detail::data(terms);
    *to = detail::data(sums);
    list(n, m, from + 1, to + 1, others...);
  }

  // When a rank aborts, its launcher ends the others.
  static void refuse(const char *reason) {
    std::fprintf(stderr, "reproblas::exact::assembly::%s\n", reason);
    std::abort();
  }

  struct deleter {
    void operator()(reproblas_exact_assembly *plan) const { reproblas_exact_assembly_free(plan); }
  };
  std::unique_ptr<reproblas_exact_assembly, deleter> plan_;
};

// From now on OpenMP's threads share the plan's large calls.
static inline void use_openmp(assembly &plan) { reproblas_exact_assembly_use_openmp(plan.get()); }

}  // namespace exact
}  // namespace reproblas

#endif

#if defined MPI_VERSION && !defined REPROBLAS_EXACT_ASSEMBLY_MPI_HPP_
#define REPROBLAS_EXACT_ASSEMBLY_MPI_HPP_

#include "reproblas_exact_assembly_mpi.h"

namespace reproblas {
namespace exact {

template <class Ids, class Targets>
assembly global_assembly(const Ids &ids, const Targets &targets, MPI_Comm comm) {
  return assembly(reproblas_exact_global_assembly_new_64(detail::size(ids), detail::widened(ids).data(),
                                                         detail::size(targets), detail::widened(targets).data(), comm));
}

}  // namespace exact
}  // namespace reproblas

#endif
