// The time for one term at a time in a C++ loop, over that for plain arithmetic.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <reproblas_exact_pieces.hpp>
#include <sys/mman.h>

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

// Inlined beside a call, its sum would be kept in memory, and the loop slowed.
__attribute__((noinline)) static double plain_dot() { return std::inner_product(x.begin(), x.end(), y.begin(), 0.0); }

static double exact_dot() {
  exact::accumulator s;
  for (size_t i = 0; i < N; i++) s.add_product(x[i], y[i]);
  return s.value();
}

// With nothing but untouched pages after the accumulator, from which a prefetch would be slow.
static double sum_before_untouched_pages() {
  static void *const pages = mmap(nullptr, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  auto *s = static_cast<reproblas_exact_accumulator *>(pages);
  reproblas_exact_clear(s);
  for (double term : x) reproblas_exact_dadd(s, term);
  return reproblas_exact_dvalue(s);
}

// N / 8 dot products of 8.
template <class Dot>
static double short_dots(Dot dot) {
  double total = 0;
  for (size_t at = 0; at < N; at += 8) total += dot(&x[at], &y[at]);
  return total;
}

// The first 250 of each row of 256.
static double dot_of_a_section() {
  exact::pieces pieces;
  pieces.add_dot(0, exact::section(N / 256, 250, x.data(), 256), exact::section(N / 256, 250, y.data(), 256));
  return pieces.results(1)[0];
}

int main() {
  for (size_t i = 0; i < N; i++) floats[i] = x[i] = std::sin(i), y[i] = std::cos(i);
  std::puts("\n### One term at a time in C++\n\n| | ns a term | ÷ plain |\n|---|--:|--:|");
  const auto plain = [] { return plain_sum(x); };
  row("`s += x`, double", [] { return exact_sum(x); }, plain);
  row("`s += x`, float", [] { return exact_sum(floats); }, [] { return plain_sum(floats); });
  row("`s.add_product(x, y)`", exact_dot, plain_dot);
  row("`dadd`, before untouched pages", sum_before_untouched_pages, plain);
  row("`std::reduce`", [] { return std::reduce(x.begin(), x.end(), exact::accumulator(), exact::plus()).value(); }, plain);
  row("`exact::sum` of the range", [] { return exact::sum(x); }, plain);
  row("`ddot` of 8", [] { return short_dots([](double *a, double *b) { return reproblas_exact_ddot(8, a, 1, b, 1); }); },
      [] { return short_dots([](double *a, double *b) { return std::inner_product(a, a + 8, b, 0.0); }); });

  // As in TeaLeaf's residuals, each row decays from a hot spot, and its products span 900 binades.
  for (size_t i = 0; i < N; i++) {
    const double decay = std::ldexp(1.0, -2 * std::abs(int(i % 256) - 30));
    x[i] *= decay, y[i] *= decay;
  }
  row("`s.add_product(x, y)`, wide", exact_dot, plain_dot);
  row("`pieces.add_dot`, wide", dot_of_a_section, plain_dot);
  for (size_t i = 0; i < N; i++) x[i] *= y[i];
  row("`s += x`, wide", [] { return exact_sum(x); }, plain);
}
