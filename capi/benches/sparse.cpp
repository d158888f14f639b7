// The time of a sparse product with short rows, over that of the plain loop. It includes the check of the indices.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <reproblas_exact.h>
#include <vector>

struct Matrix {
  std::vector<int32_t> pointers{0}, indices;
  std::vector<double> values;
};

__attribute__((noinline)) static void plain(const Matrix &a, size_t rows, const double *x, double *y) {
  for (size_t i = 0; i < rows; i++) {
    double sum = 0;
    for (int32_t j = a.pointers[i]; j < a.pointers[i + 1]; j++) sum += a.values[j] * x[a.indices[j]];
    y[i] = sum;
  }
}

static void ours(const Matrix &a, size_t rows, const double *x, double *y) {
  if (reproblas_exact_dcsrmv('N', rows, rows, a.pointers.data(), a.indices.data(), a.values.data(), x,
                             REPROBLAS_EXACT_OVERWRITE, y)) std::abort();
}

int main() {
  std::mt19937_64 bits(1);
  std::normal_distribution<double> draw;
  std::puts("\n### Sparse products from C\n\n| | ÷ plain |\n|---|--:|");
  for (const size_t len : {3, 8, 27}) {
    const size_t rows = 2700000 / len;
    Matrix a;
    std::vector<double> x(rows), y(rows), ratios;
    for (size_t i = 0; i < rows; i++) {
      x[i] = draw(bits);
      // The columns of a stencil on a grid of 100 by 100 by more.
      for (size_t j = 0; j < len; j++) {
        a.indices.push_back((i + j % 3 + j / 3 % 3 * 100 + j / 9 * 10000) % rows);
        a.values.push_back(draw(bits));
      }
      a.pointers.push_back(a.indices.size());
    }
    const auto time = [&](decltype(plain) multiply) {
      const auto start = std::chrono::steady_clock::now();
      multiply(a, rows, x.data(), y.data());
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    for (int round = 0; round < 25; round++) ratios.push_back(time(ours) / time(plain));
    std::sort(ratios.begin(), ratios.end());
    std::printf("| %zu entries a row | %.2f |\n", len, ratios[ratios.size() / 2]);
  }
}
