// The time for one term at a time in a C++ loop, over that for plain arithmetic.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <reproblas_exact.hpp>

namespace exact = reproblas::exact;

static const size_t N = 4096, ROUNDS = 25;
static std::vector<double> x(N), y(N);
static std::vector<float> floats(N);

template <class Loop>
static double nanoseconds(Loop loop) {
  const int repeats = 50;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; i++) {
    const double result = loop();
    asm volatile("" : : "g"(result) : "memory");
  }
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / repeats / N;
}

static double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

template <class Ours, class Plain>
static void row(const char *label, Ours ours, Plain plain) {
  std::vector<double> times, ratios;
  for (size_t round = 0; round < ROUNDS; round++) {
    times.push_back(nanoseconds(ours));
    ratios.push_back(times.back() / nanoseconds(plain));
  }
  std::printf("| %s | %.2f | %.2f |\n", label, median(times), median(ratios));
}

template <class T>
static T plain_sum(const std::vector<T> &terms) {
  T s = 0;
  for (T term : terms) s += term;
  return s;
}

template <class T>
static double exact_sum(const std::vector<T> &terms) {
  exact::accumulator s;
  for (T term : terms) s += term;
  return s.value();
}

static double exact_dot() {
  exact::accumulator s;
  for (size_t i = 0; i < N; i++) s.add_product(x[i], y[i]);
  return s.value();
}

int main() {
  for (size_t i = 0; i < N; i++) floats[i] = x[i] = std::sin(i), y[i] = std::cos(i);
  std::puts("\n### One term at a time in C++\n\n| | ns a term | ÷ plain |\n|---|--:|--:|");
  const auto plain = [] { return plain_sum(x); };
  row("`s += x`, double", [] { return exact_sum(x); }, plain);
  row("`s += x`, float", [] { return exact_sum(floats); }, [] { return plain_sum(floats); });
  row("`s.add_product(x, y)`", exact_dot, [] { return std::inner_product(x.begin(), x.end(), y.begin(), 0.0); });
  row("`std::reduce`", [] { return std::reduce(x.begin(), x.end(), exact::accumulator(), exact::plus()).value(); }, plain);
  row("`exact::sum` of the range", [] { return exact::sum(x); }, plain);
}
