/* Makes calls with less and less memory. Each gives its result, or a status with nothing changed. */
#define _GNU_SOURCE
#include <reproblas_exact.h>
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"

/* So many totals take 96 MB, and widening so many takes 110 MB. The library keeps 32 MiB spare. */
enum { MANY = 2000000, WIDE = 200000, MIB = 1 << 20 };

static struct rlimit uncapped;

/* Lets the process map only so many more MiB. */
static void cap(size_t room) {
  size_t pages;
  FILE *sizes = fopen("/proc/self/statm", "r");
  CHECK(sizes && fscanf(sizes, "%zu", &pages) == 1 && !fclose(sizes));
  CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){pages * getpagesize() + room * MIB, uncapped.rlim_max}));
}

/* Tries with ever more room. It must fail, with `unchanged` true each time, and then succeed. */
#define SWEEP(succeeds, unchanged)                  \
  for (size_t room = 0;; room = 2 * room + 10) {    \
    cap(room);                                      \
    int has_succeeded = (succeeds);                 \
    CHECK(!setrlimit(RLIMIT_AS, &uncapped));        \
    CHECK(has_succeeded ? room > 0 : room < 1000);  \
    if (has_succeeded) break;                       \
    CHECK(unchanged);                               \
  }

static double y[MANY];

static int all_are(size_t n, double value) {
  for (size_t i = 0; i < n; i++) {
    if (!same(y[i], value)) return 0;
  }
  return 1;
}

static int hold(const reproblas_exact_sums *sums, size_t n, double value) {
  reproblas_exact_sums_dvalues(sums, n, y);
  return all_are(n, value);
}

static reproblas_exact_sums *totals_of(size_t n, double value) {
  reproblas_exact_sums *sums = reproblas_exact_sums_new(n);
  CHECK(sums && reproblas_exact_sums_dadd(sums, n, &value, 0) == REPROBLAS_EXACT_OK);
  return sums;
}

static void handles(void) {
  reproblas_exact_sums *many = totals_of(MANY, 1), *made, *read = totals_of(1, 5);
  CHECK(!reproblas_exact_sums_new(SIZE_MAX / 4));
  SWEEP((made = reproblas_exact_sums_new(MANY)) != NULL, 1);
  reproblas_exact_sums_free(made);
  SWEEP((made = reproblas_exact_sums_copy(many)) != NULL, 1);
  SWEEP(reproblas_exact_sums_merge(made, made) == REPROBLAS_EXACT_OK, hold(made, MANY, 1));
  CHECK(hold(made, MANY, 2));

  size_t size = reproblas_exact_sums_to_bytes(many, NULL, 0);
  char *bytes = malloc(size);
  const char *reason;
  cap(0);
  CHECK(reproblas_exact_sums_to_bytes(many, bytes, size) == size && !setrlimit(RLIMIT_AS, &uncapped));
  SWEEP(!(reason = reproblas_exact_sums_from_bytes(read, bytes, size)), strstr(reason, "there is no memory") == reason && hold(read, 1, 5));
  CHECK(hold(read, MANY, 1));
  free(bytes), reproblas_exact_sums_free(many), reproblas_exact_sums_free(made), reproblas_exact_sums_free(read);
}

/* Every total must widen. They stay allocated, so that no later call finds their memory free. */
static void widening(void) {
  static int32_t indices[WIDE];
  static double huge[WIDE];
  for (int i = 0; i < WIDE; i++) indices[i] = i, huge[i] = 1e100;
  reproblas_exact_sums *a = totals_of(WIDE, 1e-100), *b = totals_of(WIDE, 1e-100), *c = totals_of(WIDE, 1e-100);
  reproblas_exact_sums *d = totals_of(WIDE, 1e-100), *other = totals_of(WIDE, 1e100);
  SWEEP(reproblas_exact_sums_dadd(a, WIDE, huge, 1) == REPROBLAS_EXACT_OK, hold(a, WIDE, 1e-100));
  SWEEP(reproblas_exact_sums_dadd_at(b, WIDE, indices, huge) == REPROBLAS_EXACT_OK, hold(b, WIDE, 1e-100));
  SWEEP(reproblas_exact_sums_merge(c, other) == REPROBLAS_EXACT_OK, hold(c, WIDE, 1e-100));
  CHECK(hold(a, WIDE, 1e100) && hold(b, WIDE, 1e100) && hold(c, WIDE, 1e100));

  int added = 0;
  cap(10);
  while (added < WIDE && reproblas_exact_sums_dadd_at(d, 20, indices + added, huge) == REPROBLAS_EXACT_OK) added += 20;
  reproblas_exact_sums_dvalues(d, WIDE, y);
  CHECK(!setrlimit(RLIMIT_AS, &uncapped) && 0 < added && added < WIDE);
  for (int i = 0; i < WIDE; i++) CHECK(same(y[i], i < added ? 1e100 : 1e-100));
}

static void products(void) {
  /* Column 0 is decided at once. The others' terms cancel, so each needs a wide total. */
  static int32_t pointers[6], indices[5 * WIDE];
  static double values[5 * WIDE];
  const double terms[] = {1e300, 0x1p-900, 1, -1e300, -1}, ones[] = {1, 1, 1, 1, 1};
  for (int i = 0; i < 5 * WIDE; i++) {
    pointers[i / WIDE + 1] = i + 1, indices[i] = i % WIDE;
    values[i] = i % WIDE ? terms[i / WIDE] : i ? 0 : 0x1p-900;
  }
  for (int i = 0; i < MANY; i++) y[i] = 7;
  SWEEP(reproblas_exact_dcsrmv('T', 5, WIDE, pointers, indices, values, ones, REPROBLAS_EXACT_OVERWRITE, y) == REPROBLAS_EXACT_OK,
        all_are(WIDE, 7));
  CHECK(all_are(WIDE, 0x1p-900));

  /* An output that overlaps an input is made in a copy. */
  for (int i = 0; i < MANY; i++) y[i] = 7;
  SWEEP(reproblas_exact_dgemv('C', 'N', MANY, 1, y, MANY, ones, 1, REPROBLAS_EXACT_ADD, y, 1) == REPROBLAS_EXACT_OK, all_are(MANY, 7));
  CHECK(all_are(MANY, 14));
}

int main(void) {
  alarm(120);
  CHECK(!getrlimit(RLIMIT_AS, &uncapped));
  handles();
  products();
  widening();
}
