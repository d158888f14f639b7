// reproblas_exact.hpp: the correctly rounded reductions of reproblas_exact.h, for C++11 and later.
//
// A range is an array, or has data(), size() and []: a vector, a span, or view(pointer, n). A bad
// argument prints the function and the reason, and aborts. Include <mpi.h> first for the functions
// that take a communicator, which are those of reproblas_exact_mpi.h.
#ifndef REPROBLAS_EXACT_HPP_
#define REPROBLAS_EXACT_HPP_

#include <complex>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "reproblas_exact.h"

namespace reproblas {
namespace exact {

namespace detail {

template <class T>
struct span {
  T *first;
  size_t length;
  T *data() const { return first; }
  size_t size() const { return length; }
  T &operator[](size_t i) const { return first[i]; }
};

template <class Range>
auto data(Range &x) -> decltype(x.data()) { return x.data(); }
template <class T, size_t Length>
T *data(T (&x)[Length]) { return x; }
template <class Range>
size_t size(const Range &x) {
  const auto n = x.size();
  // A row of another library's matrix can have data() too.
  if (n > 0 && &x[n - 1] != x.data() + (n - 1)) {
    std::fputs("reproblas::exact: the elements of a range are not adjacent\n", stderr);
    std::abort();
  }
  return static_cast<size_t>(n);
}
template <class T, size_t Length>
size_t size(const T (&)[Length]) { return Length; }

template <class Range>
using element = typename std::decay<decltype(*detail::data(std::declval<const Range &>()))>::type;

// The size of both ranges.
template <class X, class Y>
size_t size(const char *function, const X &x, const Y &y) {
  if (detail::size(x) != detail::size(y)) {
    std::fprintf(stderr, "reproblas::exact::%s: one range has %zu elements, but the other has %zu\n", function,
                 detail::size(x), detail::size(y));
    std::abort();
  }
  return detail::size(x);
}

// Calls the C function for the type T, out of those for double, float and complex numbers of each.
template <class T> struct letter;
#define REPROBLAS_EXACT_LETTER_(T, chosen)                                                      \
  template <> struct letter<T> {                                                                \
    template <class D, class S, class Z = int, class C = int>                                   \
    static auto of(D d, S s, Z z = 0, C c = 0) -> decltype(chosen) {                            \
      return (void)d, (void)s, (void)z, (void)c, chosen;                                        \
    }                                                                                           \
  };
REPROBLAS_EXACT_LETTER_(double, d)
REPROBLAS_EXACT_LETTER_(float, s)
REPROBLAS_EXACT_LETTER_(std::complex<double>, z)
REPROBLAS_EXACT_LETTER_(std::complex<float>, c)
#undef REPROBLAS_EXACT_LETTER_

// A real result is returned, and a complex one is written to the last argument.
template <class T, class... Parameters, class... Arguments>
T result(T (*function)(Parameters...), Arguments... arguments) { return function(arguments...); }
template <class T, class... Parameters, class... Arguments>
T result(void (*function)(Parameters...), Arguments... arguments) {
  T value;
  function(arguments..., &value);
  return value;
}

// Indices as the C functions take them. An unsigned one that turns negative is refused there.
template <class Index>
using index = typename std::enable_if<std::is_integral<Index>::value && (sizeof(Index) == 4 || sizeof(Index) == 8),
                                      typename std::conditional<sizeof(Index) == 4, int32_t, int64_t>::type>::type;
template <class Narrow, class Wide>
Narrow by_width(int32_t, Narrow narrow, Wide) { return narrow; }
template <class Narrow, class Wide>
Wide by_width(int64_t, Narrow, Wide wide) { return wide; }

template <class Handle>
std::vector<unsigned char> to_bytes(size_t (*write)(const Handle *, void *, size_t), const Handle *handle) {
  std::vector<unsigned char> bytes(write(handle, nullptr, 0));
  write(handle, bytes.data(), bytes.size());
  return bytes;
}

// What becomes of bytes that are no checkpoint. A program may link objects built with and without
// exceptions, and the linker keeps one function of each name. So the choice is a template argument
// of whatever depends on it, and thus part of its name.
#if defined __cpp_exceptions || defined __EXCEPTIONS
struct throwing {
  static void refuse(const char *reason) { throw std::runtime_error(reason); }
};
using on_bad_bytes = throwing;
#else
struct aborting {
  static void refuse(const char *reason) {
    std::fprintf(stderr, "reproblas::exact::from_bytes: %s\n", reason);
    std::abort();
  }
};
using on_bad_bytes = aborting;
#endif

// Throws std::bad_alloc. It lets the standard library do that, by asking it for the impossible, so
// that this code is the same with and without exceptions.
inline void require_memory(bool has_memory) {
  if (has_memory) return;
  void *volatile none = ::operator new(PTRDIFF_MAX);
  ::operator delete(none);
  std::abort();
}
inline void check(reproblas_exact_status status) { require_memory(status == REPROBLAS_EXACT_OK); }

}  // namespace detail

// n elements from a pointer, as a range.
template <class T>
detail::span<T> view(T *first, size_t n) { return {first, n}; }

// ---- Ranges of double, float, or std::complex of either ----

#define REPROBLAS_EXACT_OF_(T, prefix, d, s, z, c) \
  detail::letter<T>::of(reproblas_exact_##prefix##d, reproblas_exact_##prefix##s, reproblas_exact_##prefix##z, reproblas_exact_##prefix##c)

template <class X, class T = detail::element<X>>
T sum(const X &x) {
  return detail::result<T>(REPROBLAS_EXACT_OF_(T, , dsum, ssum, zsum, csum), detail::size(x), detail::data(x), 1);
}

template <class X, class T = detail::element<X>>
T mean(const X &x) {
  return detail::result<T>(REPROBLAS_EXACT_OF_(T, , dmean, smean, zmean, cmean), detail::size(x), detail::data(x), 1);
}

template <class X, class T = detail::element<X>>
auto nrm2(const X &x) -> decltype(std::abs(T())) {
  return REPROBLAS_EXACT_OF_(T, , dnrm2, snrm2, dznrm2, scnrm2)(detail::size(x), detail::data(x), 1);
}

template <class X, class T = detail::element<X>>
uint64_t digest(const X &x) {
  return REPROBLAS_EXACT_OF_(T, , ddigest, sdigest, zdigest, cdigest)(detail::size(x), detail::data(x), 1);
}

// The sum of x[i] * y[i]. dotc conjugates x.
template <class X, class Y, class T = detail::element<X>>
T dot(const X &x, const Y &y) {
  const T *other = detail::data(y);
  return detail::result<T>(REPROBLAS_EXACT_OF_(T, , ddot, sdot, zdotu, cdotu), detail::size("dot", x, y),
                           detail::data(x), 1, other, 1);
}

template <class X, class Y, class T = detail::element<X>>
T dotc(const X &x, const Y &y) {
  const T *other = detail::data(y);
  return detail::result<T>(REPROBLAS_EXACT_OF_(T, , ddot, sdot, zdotc, cdotc), detail::size("dotc", x, y),
                           detail::data(x), 1, other, 1);
}

// ---- Any statistic, with a mask, weights, groups or ranks ----
//
//     double mean = exact::reduce(t).mask(is_wet).weights(area).over(comm).mean();
//     std::vector<double> sums = exact::reduce(t).groups(basin, 5).sum();

// An element: the rank that has it, which is 0 without a communicator, and its index there. Both
// are -1 if there is none.
struct place {
  int rank;
  ptrdiff_t index;
  explicit operator bool() const { return index >= 0; }
};

namespace detail {

// Where the terms are: here, or on the ranks of a communicator.
struct here {
  template <class T, class V>
  reproblas_exact_status reduce(reproblas_exact_statistic statistic, span<const T> x, const reproblas_exact_options &options, V *results) const {
    return REPROBLAS_EXACT_OF_(T, , dreduce, sreduce, zreduce, creduce)(statistic, x.size(), x.data(), 1, &options, results);
  }
  template <class T>
  place find(span<const T> x, const bool *mask) const {
    const ptrdiff_t index = REPROBLAS_EXACT_OF_(T, , dfirst_nonfinite, sfirst_nonfinite, zfirst_nonfinite, cfirst_nonfinite)(
        x.size(), x.data(), 1, mask);
    return {index < 0 ? -1 : 0, index};
  }
};
template <class Comm>
struct ranks;

}  // namespace detail

// It borrows its ranges, which all have the size of x. With Many, each result is a vector.
template <class T, bool Many = false, class Where = detail::here>
class reduction {
  using real = decltype(std::abs(T()));
  template <class V>
  using result = typename std::conditional<Many, std::vector<V>, V>::type;

 public:
  reduction(detail::span<const T> x, const reproblas_exact_options &options, Where where) : x_(x), options_(options), where_(where) {}

  // Where a bool or a byte of flags is 0, the element, its weight and its key have no effect.
  template <class Flags>
  reduction mask(const Flags &flags) const {
    static_assert(sizeof(detail::element<Flags>) == 1, "a mask holds bools or bytes");
    reduction next = *this;
    set("mask", flags, options_.mask != nullptr, next.options_.mask);
    return next;
  }

  // Doubles or floats.
  template <class W>
  reduction weights(const W &w) const {
    reduction next = *this;
    const auto field = detail::letter<detail::element<W>>::of(&next.options_.dweights, &next.options_.sweights);
    set("weights", w, options_.dweights || options_.sweights, *field);
    return next;
  }

  // A result for each key from 0 to count - 1. The keys are integers of 32 or 64 bits.
  template <class Keys, class Index = detail::index<detail::element<Keys>>>
  reduction<T, true, Where> groups(const Keys &keys, size_t count) const {
    reproblas_exact_options options = options_;
    set("groups", keys, Many, *detail::by_width(Index(), &options.keys, &options.keys_64));
    options.groups = count;
    return {x_, options, where_};
  }

  // A result for each element, of every rank's.
  reduction<T, true, Where> each() const {
    reproblas_exact_options options = options_;
    options.each = 1;
    return {x_, options, where_};
  }

  // All ranks get the results for the terms of them all.
  template <class Comm>
  reduction<T, Many, detail::ranks<Comm>> over(Comm comm) const { return {x_, options_, {comm}}; }

  // reproblas_exact.h defines these. With no memory for them, they throw std::bad_alloc.
  result<T> sum() const { return run<T>(REPROBLAS_EXACT_SUM, 0); }
  result<T> mean() const { return run<T>(REPROBLAS_EXACT_MEAN, 0); }
  result<real> asum() const { return run<real>(REPROBLAS_EXACT_ASUM, 0); }
  result<real> nrm2() const { return run<real>(REPROBLAS_EXACT_NRM2, 0); }
  result<real> var(double ddof = 0) const { return run<real>(REPROBLAS_EXACT_VAR, ddof); }
  result<real> stddev(double ddof = 0) const { return run<real>(REPROBLAS_EXACT_STD, ddof); }

  // The first element of x that is Inf or NaN, on the lowest rank that has one.
  place first_nonfinite() const {
    static_assert(!Many, "there is one first element");
    if (options_.dweights || options_.sweights) refuse("first_nonfinite", "it takes no weights: search them as an x of their own");
    return where_.find(x_, options_.mask);
  }

 private:
  static void refuse(const char *option, const char *reason) {
    std::fprintf(stderr, "reproblas::exact::reduction::%s: %s\n", option, reason);
    std::abort();
  }

  // An empty range may have a null pointer, which C would take for no option.
  template <class Range, class Field>
  void set(const char *option, const Range &range, bool is_set, const Field *&field) const {
    if (is_set) refuse(option, "it was given twice");
    const void *first = detail::data(range);
    field = static_cast<const Field *>(detail::size(option, x_, range) ? first : "");
  }

  template <class V>
  static V *room(V &one, size_t) { return &one; }
  template <class V>
  static V *room(std::vector<V> &many, size_t count) { return many.resize(count), many.data(); }

  template <class V>
  result<V> run(reproblas_exact_statistic statistic, double ddof) const {
    reproblas_exact_options options = options_;
    options.ddof = ddof;
    result<V> results;
    detail::check(where_.reduce(statistic, x_, options, room(results, options.each ? x_.size() : options.groups)));
    return results;
  }

  detail::span<const T> x_;
  reproblas_exact_options options_;
  Where where_;
};

template <class X, class T = detail::element<X>>
reduction<T> reduce(const X &x) { return {{detail::data(x), detail::size(x)}, reproblas_exact_options(), {}}; }

// ---- A real sum that is not rounded until it is read ----

class accumulator {
 public:
  accumulator() : s_() {}
  accumulator(double x) : s_() { *this += x; }
  accumulator(float x) : s_() { *this += x; }
  accumulator(int x) : s_() { *this += x; }

  // Wider types don't compile, since they would be rounded on the way.
  accumulator &operator+=(double x) { return reproblas_exact_dadd(&s_, x), *this; }
  accumulator &operator+=(float x) { return reproblas_exact_sadd(&s_, x), *this; }
  accumulator &operator+=(int x) { return *this += static_cast<double>(x); }
  accumulator &operator+=(const accumulator &other) { return reproblas_exact_merge(&s_, &other.s_), *this; }

  accumulator &operator-=(double x) { return *this += -x; }
  accumulator &operator-=(float x) { return *this += -x; }
  accumulator &operator-=(int x) { return *this += -static_cast<double>(x); }
  accumulator &operator-=(const accumulator &other) { return *this += -other; }

  accumulator operator-() const {
    accumulator negated = *this;
    reproblas_exact_negate(&negated.s_);
    return negated;
  }

  // Adds the exact product, where `+= x * y` would round it first.
  void add_product(double x, double y) { reproblas_exact_dadd_product(&s_, x, y); }
  void add_product(float x, float y) { reproblas_exact_sadd_product(&s_, x, y); }
  template <class X, class Y>
  void add_product(X, Y) = delete;  // A conversion could round a factor: pass two doubles or two floats.

  // Adds the elements of a range, or the exact products of those of two.
  template <class X, class T = detail::element<X>>
  void add_sum(const X &x) {
    detail::letter<T>::of(reproblas_exact_dadd_sum, reproblas_exact_sadd_sum)(&s_, detail::size(x), detail::data(x), 1);
  }
  template <class X, class Y, class T = detail::element<X>>
  void add_dot(const X &x, const Y &y) {
    detail::letter<T>::of(reproblas_exact_dadd_dot, reproblas_exact_sadd_dot)(
        &s_, detail::size("accumulator::add_dot", x, y), detail::data(x), 1, detail::data(y), 1);
  }

  // Multiplies by 2^power.
  void scale(int power) { reproblas_exact_scale(&s_, power); }
  template <class T, class = typename std::enable_if<std::is_floating_point<T>::value>::type>
  void scale(T) = delete;  // It takes the exponent, and not the factor.

  // The sum, rounded once to double or float.
  template <class T = double>
  T value() const { return detail::letter<T>::of(reproblas_exact_dvalue, reproblas_exact_svalue)(&s_); }

  // A checkpoint. Reading bytes that are none throws std::runtime_error, or without exceptions aborts.
  std::vector<unsigned char> to_bytes() const { return detail::to_bytes(reproblas_exact_to_bytes, &s_); }
  template <class OnBadBytes = detail::on_bad_bytes>
  static accumulator from_bytes(const void *bytes, size_t size) {
    accumulator read;
    if (const char *reason = reproblas_exact_from_bytes(&read.s_, bytes, size)) OnBadBytes::refuse(reason);
    return read;
  }

  // For the C functions.
  reproblas_exact_accumulator *get() { return &s_; }
  const reproblas_exact_accumulator *get() const { return &s_; }

 private:
  reproblas_exact_accumulator s_;
};

inline accumulator operator+(accumulator a, const accumulator &b) { return a += b; }
inline accumulator operator-(accumulator a, const accumulator &b) { return a -= b; }

// With std::plus, std::reduce would add some terms to each other as plain numbers, and round them.
// So that must not compile.
template <class T, class = typename std::enable_if<std::is_arithmetic<T>::value>::type>
void operator+(const accumulator &, T) = delete;  // Use +=, or reproblas::exact::plus.
template <class T, class = typename std::enable_if<std::is_arithmetic<T>::value>::type>
void operator+(T, const accumulator &) = delete;  // Use +=, or reproblas::exact::plus.

// For std::reduce, std::transform_reduce and their kin: the exact sum of numbers or accumulators,
// and the exact product of two numbers.
struct plus {
  template <class T>
  accumulator operator()(accumulator a, const T &b) const { return a += b; }
};

struct multiplies {
  template <class T>
  accumulator operator()(T x, T y) const {
    accumulator product;
    product.add_product(x, y);
    return product;
  }
};

#if defined _OPENMP && _OPENMP >= 201307
#pragma omp declare reduction(+ : accumulator : omp_out += omp_in)
#endif

// ---- An array of real totals ----

// If there is no memory, a call throws std::bad_alloc and changes nothing.
class sums {
 public:
  explicit sums(size_t n = 0) : sums_(reproblas_exact_sums_new(n)) { detail::require_memory(sums_ != nullptr); }
  sums(const sums &other) : sums_(reproblas_exact_sums_copy(other.sums_)) { detail::require_memory(sums_ != nullptr); }
  sums(sums &&other) noexcept : sums() { std::swap(sums_, other.sums_); }
  sums &operator=(sums other) noexcept { return std::swap(sums_, other.sums_), *this; }
  ~sums() { reproblas_exact_sums_free(sums_); }

  size_t size() const { return reproblas_exact_sums_size(sums_); }

  // Adds x[i] to total i.
  template <class X, class T = detail::element<X>>
  void add(const X &x) {
    detail::check(detail::letter<T>::of(reproblas_exact_sums_dadd, reproblas_exact_sums_sadd)(sums_, detail::size(x), detail::data(x), 1));
  }

  // Adds x[i] to total indices[i]. The indices are integers of 32 or 64 bits.
  template <class Indices, class X, class Index = detail::index<detail::element<Indices>>, class T = detail::element<X>>
  void add_at(const Indices &indices, const X &x) {
    detail::check(detail::by_width(Index(), detail::letter<T>::of(reproblas_exact_sums_dadd_at, reproblas_exact_sums_sadd_at),
                                   detail::letter<T>::of(reproblas_exact_sums_dadd_at_64, reproblas_exact_sums_sadd_at_64))(
        sums_, detail::size("sums::add_at", indices, x), reinterpret_cast<const Index *>(detail::data(indices)), detail::data(x)));
  }

  // Adds one term to one total.
  template <class Index, class T, class = typename std::enable_if<std::is_integral<Index>::value && std::is_floating_point<T>::value>::type>
  void add_at(Index index, T x) {
    const int64_t wide = static_cast<int64_t>(index);
    add_at(view(&wide, 1), view(&x, 1));
  }

  sums &operator+=(const sums &other) { return detail::check(reproblas_exact_sums_merge(sums_, other.sums_)), *this; }

  // Each total, rounded once to double or float.
  template <class T = double>
  std::vector<T> values() const {
    std::vector<T> all(size());
    detail::letter<T>::of(reproblas_exact_sums_dvalues, reproblas_exact_sums_svalues)(sums_, all.size(), all.data());
    return all;
  }

  // A checkpoint, as for an accumulator.
  std::vector<unsigned char> to_bytes() const { return detail::to_bytes(reproblas_exact_sums_to_bytes, get()); }
  template <class OnBadBytes = detail::on_bad_bytes>
  static sums from_bytes(const void *bytes, size_t size) {
    sums read;
    if (const char *reason = reproblas_exact_sums_from_bytes(read.sums_, bytes, size)) OnBadBytes::refuse(reason);
    return read;
  }

  // For the C functions.
  reproblas_exact_sums *get() { return sums_; }
  const reproblas_exact_sums *get() const { return sums_; }

 private:
  reproblas_exact_sums *sums_;
};

#if defined _OPENMP && _OPENMP >= 201307
#pragma omp declare reduction(+ : sums : omp_out += omp_in) initializer(omp_priv = sums(omp_orig.size()))
#endif

}  // namespace exact
}  // namespace reproblas

#endif

// ---- Over the ranks of a communicator ----

#if defined MPI_VERSION && !defined REPROBLAS_EXACT_MPI_HPP_
#define REPROBLAS_EXACT_MPI_HPP_

#include "reproblas_exact_mpi.h"

namespace reproblas {
namespace exact {

template <class Comm>
struct detail::ranks {
  MPI_Comm comm;
  template <class T, class V>
  reproblas_exact_status reduce(reproblas_exact_statistic statistic, span<const T> x, const reproblas_exact_options &options, V *results) const {
    return REPROBLAS_EXACT_OF_(T, global_, dreduce, sreduce, zreduce, creduce)(statistic, x.size(), x.data(), 1, &options, comm, results);
  }
  template <class T>
  place find(span<const T> x, const bool *mask) const {
    place found;
    found.index = REPROBLAS_EXACT_OF_(T, global_, dfirst_nonfinite, sfirst_nonfinite, zfirst_nonfinite, cfirst_nonfinite)(
        x.size(), x.data(), 1, mask, comm, &found.rank);
    return found;
  }
};

template <class X, class T = detail::element<X>>
T global_sum(const X &x, MPI_Comm comm) {
  return detail::result<T>(REPROBLAS_EXACT_OF_(T, global_, dsum, ssum, zsum, csum), detail::size(x), detail::data(x), 1, comm);
}

template <class X, class T = detail::element<X>>
T global_mean(const X &x, MPI_Comm comm) {
  return detail::result<T>(REPROBLAS_EXACT_OF_(T, global_, dmean, smean, zmean, cmean), detail::size(x), detail::data(x), 1, comm);
}

template <class X, class T = detail::element<X>>
auto global_nrm2(const X &x, MPI_Comm comm) -> decltype(std::abs(T())) {
  return REPROBLAS_EXACT_OF_(T, global_, dnrm2, snrm2, dznrm2, scnrm2)(detail::size(x), detail::data(x), 1, comm);
}

template <class X, class T = detail::element<X>>
uint64_t global_digest(const X &x, MPI_Comm comm) {
  return REPROBLAS_EXACT_OF_(T, global_, ddigest, sdigest, zdigest, cdigest)(detail::size(x), detail::data(x), 1, comm);
}

template <class X, class Y, class T = detail::element<X>>
T global_dot(const X &x, const Y &y, MPI_Comm comm) {
  const T *other = detail::data(y);
  return detail::result<T>(REPROBLAS_EXACT_OF_(T, global_, ddot, sdot, zdotu, cdotu), detail::size("global_dot", x, y),
                           detail::data(x), 1, other, 1, comm);
}

template <class X, class Y, class T = detail::element<X>>
T global_dotc(const X &x, const Y &y, MPI_Comm comm) {
  const T *other = detail::data(y);
  return detail::result<T>(REPROBLAS_EXACT_OF_(T, global_, ddot, sdot, zdotc, cdotc), detail::size("global_dotc", x, y),
                           detail::data(x), 1, other, 1, comm);
}

// Replaces an accumulator, each of a range of them, or each total by its sum over the ranks.
inline void allreduce(accumulator &s, MPI_Comm comm) { reproblas_exact_allreduce(1, s.get(), comm); }
inline void allreduce(sums &totals, MPI_Comm comm) { detail::check(reproblas_exact_sums_allreduce(totals.get(), comm)); }

template <class Range, class = detail::element<Range>>
void allreduce(Range &&all, MPI_Comm comm) {
  static_assert(std::is_same<detail::element<Range>, accumulator>::value, "the elements must be accumulators, and nothing more");
  accumulator *first = detail::data(all);
  reproblas_exact_allreduce(detail::size(all), reinterpret_cast<reproblas_exact_accumulator *>(first), comm);
}

}  // namespace exact
}  // namespace reproblas

#endif
