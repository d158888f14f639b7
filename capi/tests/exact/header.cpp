// The C++ header.
#include <array>
#include <functional>
#include <numeric>
#include <reproblas_exact.hpp>

#include "check.h"

namespace exact = reproblas::exact;
using exact::accumulator;

template <class A, class B, class = void>
struct can_add : std::false_type {};
template <class A, class B>
struct can_add<A, B, decltype(void(std::declval<A>() + std::declval<B>()))> : std::true_type {};
template <class B, class = void>
struct takes : std::false_type {};
template <class B>
struct takes<B, decltype(void(std::declval<accumulator &>() += B()))> : std::true_type {};
template <class X, class Y, class = void>
struct multiplies : std::false_type {};
template <class X, class Y>
struct multiplies<X, Y, decltype(std::declval<accumulator &>().add_product(X(), Y()))> : std::true_type {};
template <class I, class = void>
struct is_index : std::false_type {};
template <class I>
struct is_index<I, decltype(std::declval<exact::sums &>().add_at(I(), 1.0))> : std::true_type {};
template <class Power, class = void>
struct is_power : std::false_type {};
template <class Power>
struct is_power<Power, decltype(std::declval<accumulator &>().scale(Power()))> : std::true_type {};

static_assert(is_power<int>::value && !is_power<double>::value, "a factor would be taken for an exponent");
static_assert(multiplies<float, float>::value && !multiplies<int, float>::value && !multiplies<int64_t, double>::value, "a factor would be rounded");
static_assert(is_index<short>::value && is_index<size_t>::value && !is_index<double>::value, "that would be truncated");
static_assert(can_add<accumulator, accumulator>::value && !can_add<accumulator, double>::value, "std::plus would round");
static_assert(takes<float>::value && !takes<long double>::value && !takes<int64_t>::value, "those would be rounded");
static_assert(std::is_trivially_copyable<accumulator>::value && std::is_standard_layout<accumulator>::value, "plain data");

template <class T>
static void ranges() {
  const T big = T(1e30), array[] = {big, 3, -big, 5};
  const std::vector<T> ones(4, 1);
  const std::array<T, 2> sides = {{3, 4}};
  CHECK(exact::sum(array) == T(8) && exact::mean(exact::view(array, 4)) == T(2) && exact::nrm2(sides) == 5);
  CHECK(exact::dot(array, ones) == T(8) && exact::dotc(ones, array) == T(8));
  CHECK(exact::digest(array) == exact::digest(exact::view(array, 1)) + exact::digest(exact::view(array + 1, 3)));
  const T zeros[] = {exact::sum(std::vector<T>()), exact::sum(std::vector<T>(2, -T())),
                     exact::dot(std::vector<T>(1), std::vector<T>(1, -1))};
  const unsigned char plus_zeros[sizeof zeros] = {};
  CHECK(!memcmp(zeros, plus_zeros, sizeof zeros));
}

template <class T>
static void totals() {
  std::vector<T> x, ones(3000, 1);
  std::vector<size_t> indices;
  for (int i = 0; i < 3000; i++) {
    x.push_back(i % 3 == 1 ? T(1) : T(1e30) * T(1 - i % 3));
    indices.push_back(i / 3 % 2);
  }
  accumulator s = 0.5;
  exact::sums scattered(2);
  scattered.add(exact::view(ones.data(), 2));
#pragma omp parallel for num_threads(3) schedule(dynamic, 7) reduction(+ : s, scattered)
  for (size_t i = 0; i < x.size(); i++) {
    s += x[i];
    scattered.add_at(indices[i], x[i]);
  }
  CHECK(s.value() == 1000.5 && scattered.values() == std::vector<double>(2, 501));
  s.add_sum(x);
  s.add_dot(x, ones);
  s.add_product(T(2), T(3));
  s -= T(0.5);
  s -= 6;
  s.scale(-3);
  CHECK((s + s - accumulator(50)).template value<T>() == 700 && (-s).value() == -375);

  CHECK(std::accumulate(x.begin(), x.end(), accumulator(), exact::plus()).value() == 1000);
#if __cplusplus >= 201703
  CHECK(std::reduce(x.begin(), x.end(), accumulator(), exact::plus()).value() == 1000);
  CHECK(std::transform_reduce(x.begin(), x.end(), accumulator(), exact::plus(), std::negate<>()).value() == -1000);
  CHECK(std::transform_reduce(x.begin(), x.end(), ones.begin(), accumulator(), exact::plus(), exact::multiplies()).value() == 1000);
  const accumulator parts[] = {s, s, -s, s, s};
  CHECK(std::reduce(parts, parts + 5).value() == 3 * 375);
#endif

  exact::sums copy = scattered, moved = std::move(scattered);
  copy.add_at(indices, x);
  copy.add_at(std::vector<int>(indices.begin(), indices.end()), x);
  moved += copy;
  scattered = moved;
  auto bytes = scattered.to_bytes();
  CHECK(exact::sums::from_bytes(bytes.data(), bytes.size()).template values<T>() == std::vector<T>(2, 2002));
  try {
    accumulator::from_bytes(bytes.data(), bytes.size());
    CHECK(!"a checkpoint of sums is no accumulator's");
  } catch (const std::runtime_error &) {
  }
  bytes = s.to_bytes();
  CHECK(accumulator::from_bytes(bytes.data(), bytes.size()).value() == 375);
}

struct every_other {
  double all[4];
  const double *data() const { return all; }
  int size() const { return 2; }
  const double &operator[](int i) const { return all[2 * i]; }
};

// An argument names a mistake to make.
int main(int argc, char **argv) {
  if (argc > 1 && !strcmp(argv[1], "sizes")) exact::dot(std::vector<double>(4), std::vector<double>(3));
  if (argc > 1 && !strcmp(argv[1], "gaps")) exact::sum(every_other());
  set_mode();
  ranges<double>();
  ranges<float>();
  ranges<std::complex<double>>();
  ranges<std::complex<float>>();
  const std::complex<double> i[] = {{0, 1}};
  CHECK(exact::dot(i, i) == -1.0 && exact::dotc(i, i) == 1.0);
  totals<double>();
  totals<float>();
  try {
    exact::sums too_many(SIZE_MAX / 4);
    CHECK(!"there is no memory for so many totals");
  } catch (const std::bad_alloc &) {
  }
  check_mode_is_kept();
}
