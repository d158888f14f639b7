// Built twice, with and without exceptions, and linked in either order. Each half must refuse bad
// bytes in its own way. An argument makes the half without exceptions read them.
#include <reproblas_exact.hpp>

#include "check.h"

namespace exact = reproblas::exact;

void read_without_exceptions(bool sums);

static void read_bad_bytes(bool sums) {
  if (sums) exact::sums::from_bytes("bad", 3);
  if (!sums) exact::accumulator::from_bytes("bad", 3);
}

#ifdef __cpp_exceptions
int main(int argc, char **argv) {
  int thrown = 0;
  for (bool sums : {false, true}) {
    try {
      argc > 1 ? read_without_exceptions(!strcmp(argv[1], "sums")) : read_bad_bytes(sums);
    } catch (const std::runtime_error &) {
      thrown++;
    }
  }
  CHECK(thrown == 2);
}
#else
void read_without_exceptions(bool sums) { read_bad_bytes(sums); }
#endif
