// The headers from C++, with std::complex, and from several threads at once.
#include <complex>
#include <cstdio>
#include <thread>
#include <vector>

// ReproBLAS's own headers needed this wrapper, so programs have it.
extern "C" {
#include <binnedBLAS.h>
}

static bool sums_are_right() {
  std::vector<double> x{1e16, 1, -1e16, 1};
  std::vector<std::complex<double>> z{{3, 4}, {0, 1}};
  std::complex<double> dot;
  reproBLAS_zdotc_sub(2, z.data(), 1, z.data(), 1, &dot);

  std::vector<double_binned> state(binned_dbnum(3));
  for (double term : x) binned_dbdadd(3, term, state.data());
  return reproBLAS_dsum(4, x.data(), 1) == 2 && binned_ddbconv(3, state.data()) == 2 &&
         dot == 26.0 && binned_dmindex(binned_dmbins(7)) == 7;
}

int main() {
  bool right[4];
  std::vector<std::thread> threads;
  for (bool &slot : right) threads.emplace_back([&slot] { slot = sums_are_right(); });
  for (std::thread &thread : threads) thread.join();
  if (right[0] && right[1] && right[2] && right[3]) return 0;
  std::fputs("a sum from C++ is wrong\n", stderr);
  return 1;
}
