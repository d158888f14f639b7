/* Usage: accumulator FILE [write]
 *
 * Reads the raw bytes of an accumulator, and goes on adding. c.bin is what this wrote with version
 * 0.2.0, on a little-endian machine. Never write it again. */
#define _GNU_SOURCE
#include <reproblas_exact.h>

#include "../exact/check.h"

static void add(reproblas_exact_accumulator *s, int from, int to) {
  for (int i = from; i < to; i++) {
    reproblas_exact_dadd(s, (i % 2 ? 1e200 : -1e-200) / i);
    reproblas_exact_dadd_product(s, 1.0 / i, i % 50 ? 0.1 : 1e-310);
  }
}

int main(int argc, char **argv) {
  reproblas_exact_accumulator stored = REPROBLAS_EXACT_ZERO, fresh = REPROBLAS_EXACT_ZERO;
  unsigned char ours[REPROBLAS_EXACT_BYTES], theirs[REPROBLAS_EXACT_BYTES];
  FILE *file = fopen(argv[1], argc > 2 ? "wb" : "rb");
  CHECK(file);
  add(&fresh, 1, 200);
  if (argc > 2) return fwrite(&fresh, sizeof fresh, 1, file) != 1 || fclose(file);

  CHECK(fread(&stored, sizeof stored, 1, file) == 1 && getc(file) == EOF && !fclose(file));
  CHECK(same(reproblas_exact_dvalue(&stored), reproblas_exact_dvalue(&fresh)));
  add(&stored, 200, 300);
  add(&fresh, 200, 300);
  reproblas_exact_to_bytes(&stored, theirs, sizeof theirs);
  reproblas_exact_to_bytes(&fresh, ours, sizeof ours);
  CHECK(!memcmp(ours, theirs, sizeof ours));
  return 0;
}
