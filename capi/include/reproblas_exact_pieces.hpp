// reproblas_exact_pieces.hpp: reproblas_exact_pieces.h, which explains it, for C++11 and later.
//
//     reproblas::exact::pieces pieces;
//     #pragma omp parallel for
//     for (size_t t = 0; t < tiles.size(); t++) pieces.add_dot(0, tiles[t].r, tiles[t].w);
//     double rw = pieces.results(1)[0];
//
// Include <mpi.h> first for the functions that take a communicator.
#ifndef REPROBLAS_EXACT_PIECES_HPP_
#define REPROBLAS_EXACT_PIECES_HPP_

#include "reproblas_exact.hpp"
#include "reproblas_exact_pieces.h"

namespace reproblas {
namespace exact {

// Elements where they lie: a range of double or float, or a section of the C header.
class section {
 public:
  section(reproblas_exact_section x) : x_(x) {}
  template <class X, class T = detail::element<X>>
  section(const X &x)
      : x_(detail::letter<T>::of(reproblas_exact_dvector, reproblas_exact_svector)(detail::size(x), detail::data(x), 1)) {}
  template <class T>
  section(detail::span<T> &&x) : section(static_cast<const detail::span<T> &>(x)) {}
  // A temporary would be gone before the results are there. For a temporary span, use view(pointer, n).
  template <class X, class = detail::element<X>>
  section(const X &&) = delete;

  // So many rows of cols adjacent elements, each ld after the one before.
  template <class T>
  section(size_t rows, size_t cols, const T *x, ptrdiff_t ld)
      : x_(detail::letter<T>::of(reproblas_exact_dblock, reproblas_exact_sblock)(rows, cols, x, ld)) {}

  // The same with a flag for each element, at the same strides.
  section masked(const bool *mask) const { return reproblas_exact_masked(x_, mask); }
  section masked(const unsigned char *mask) const { return masked(reinterpret_cast<const bool *>(mask)); }

  operator reproblas_exact_section() const { return x_; }

 private:
  reproblas_exact_section x_;
};

// Threads share one, and may add to it at once. Its arrays must stay unchanged until the results are there.
class pieces {
 public:
  pieces() : pieces_() {}
  pieces(const pieces &) = delete;
  pieces &operator=(const pieces &) = delete;
  ~pieces() { clear(); }

  void add_sum(size_t k, section x) { reproblas_exact_pieces_add_sum(&pieces_, k, x); }
  void add_asum(size_t k, section x) { reproblas_exact_pieces_add_asum(&pieces_, k, x); }
  void add_squares(size_t k, section x) { reproblas_exact_pieces_add_squares(&pieces_, k, x); }
  void add_dot(size_t k, section x, section y) { reproblas_exact_pieces_add_dot(&pieces_, k, x, y); }
  void add_scaled_squares(size_t k, section x, section y) { reproblas_exact_pieces_add_scaled_squares(&pieces_, k, x, y); }
  void add_accumulator(size_t k, const accumulator &s) { reproblas_exact_pieces_add_accumulator(&pieces_, k, s.get()); }

  // Results 0 to n - 1, which empties it. Unless roots is null, it has n flags.
  std::vector<double> results(size_t n, const bool *roots = nullptr) {
    std::vector<double> all(n);
    reproblas_exact_pieces_results(&pieces_, n, roots, all.data());
    return all;
  }

  void clear() { reproblas_exact_pieces_clear(&pieces_); }

  // For the C functions.
  reproblas_exact_pieces *get() { return &pieces_; }

 private:
  reproblas_exact_pieces pieces_;
};

}  // namespace exact
}  // namespace reproblas

#endif

#if defined MPI_VERSION && !defined REPROBLAS_EXACT_PIECES_MPI_HPP_
#define REPROBLAS_EXACT_PIECES_MPI_HPP_

#include "reproblas_exact_mpi.h"

namespace reproblas {
namespace exact {

// The results of the pieces of every rank.
inline std::vector<double> global_results(pieces &all, size_t n, MPI_Comm comm, const bool *roots = nullptr) {
  std::vector<double> results(n);
  reproblas_exact_pieces_global_results(all.get(), n, roots, results.data(), comm);
  return results;
}

// The same in two steps.
inline void start(pieces &all, size_t n, MPI_Comm comm, const bool *roots = nullptr) {
  reproblas_exact_pieces_start(all.get(), n, roots, comm);
}

inline std::vector<double> wait(pieces &all, size_t n) {
  std::vector<double> results(n);
  reproblas_exact_pieces_wait(all.get(), n, results.data());
  return results;
}

}  // namespace exact
}  // namespace reproblas

#endif
