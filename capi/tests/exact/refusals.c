/* Makes each bad call in a child, which must abort with the message. */
#define _GNU_SOURCE
#include <reproblas_exact.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static int ends[2];

static int is_child(void) {
  CHECK(!pipe(ends));
  return !fork() && dup2(ends[1], 2) == 2;
}

static void expect(const char *function, const char *reason) {
  char said[400] = "";
  int status;
  close(ends[1]);
  CHECK(read(ends[0], said, sizeof said - 1) >= 0 && wait(&status) > 0);
  close(ends[0]);
  if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGABRT || !strstr(said, function) || !strstr(said, reason)) {
    fprintf(stderr, "%s should have said '%s', but said '%s'\n", function, reason, said);
    exit(1);
  }
}

/* No call gets as far as a status. */
#pragma GCC diagnostic ignored "-Wunused-result"

#define REFUSED(reason, function, ...)                                   \
  if (is_child()) reproblas_exact_##function(__VA_ARGS__), _exit(0); \
  expect("reproblas_exact_" #function ": ", reason)

int main(void) {
  double x[8] = {0}, y[8] = {0};
  CHECK(!setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
  REFUSED("n is -1", dsum, -1, x, 1);
  REFUSED("x would be larger than memory", dsum, 4, x, PTRDIFF_MIN / 2);
  REFUSED("y is a null pointer", ddot, 1, x, 1, NULL, 1);
  REFUSED("x is not aligned", zdigest, 1, (char *)x + 1, 1);
  REFUSED("result is a null pointer", zsum, 1, x, 1, NULL);

  REFUSED("lda is 2, but must be at least 3", dgemv, 'R', 'T', 2, 3, x, 2, x, 1, REPROBLAS_EXACT_ADD, y, 1);
  REFUSED("incy is 0", dgemv, 'R', 'N', 2, 2, x, 2, x, 1, REPROBLAS_EXACT_ADD, y, 0);
  REFUSED("update is 2", dgemv, 'R', 'N', 2, 2, x, 2, x, 1, 2, y, 1);
  REFUSED("Order is 'X'", dgemm, 'X', 'N', 'N', 2, 2, 2, x, 2, x, 2, REPROBLAS_EXACT_ADD, y, 2);
  REFUSED("k is -2", dgemm, 'C', 'N', 'N', 2, 2, -2, x, 2, x, 2, REPROBLAS_EXACT_ADD, y, 2);
  REFUSED("ldc is 1", dgemm, 'C', 'N', 'N', 2, 2, 2, x, 2, x, 2, REPROBLAS_EXACT_ADD, y, 1);
  const int32_t up[] = {0, 1, 2, 3}, falls[] = {0, 3, 2}, negative[] = {0, -1};
  REFUSED("is -1", dcsrmv, 'N', 1, 4, ((const int32_t[]){-1, 1}), up, x, x, REPROBLAS_EXACT_ADD, y);
  REFUSED("pointers[1] is -1", dcsrmv, 'N', 1, 4, negative, up, x, x, REPROBLAS_EXACT_ADD, y);
  REFUSED("pointer", dcsrmv, 'N', 2, 4, falls, up, x, x, REPROBLAS_EXACT_ADD, y);
  REFUSED("index", dcsrmv, 'T', 2, 2, up, up + 1, x, x, REPROBLAS_EXACT_ADD, y);

  reproblas_exact_accumulator s = REPROBLAS_EXACT_ZERO, unset;
  memset(&unset, 0xa5, sizeof unset);
  reproblas_exact_dadd(&s, 1);
  REFUSED("never initialised", flush, &unset);
  REFUSED("never initialised", merge, &s, &unset);
  unset.pending_ = 0;
  REFUSED("never initialised", dvalue, &unset);
  REFUSED("times 2^-2149", scale, &s, -2149);
  REFUSED("times 2^2139", scale, &s, 2139);

  reproblas_exact_sums *two = reproblas_exact_sums_new(2), *three = reproblas_exact_sums_new(3);
  REFUSED("n is -1", sums_new, -1);
  REFUSED("-1", sums_dadd_at, two, 2, negative, x);
  REFUSED("2", sums_dadd_at, two, 3, up, x);
  REFUSED("n is 3, but there are 2 totals", sums_dadd, two, 3, x, 1);
  REFUSED("n is 1, but there are 2 totals", sums_dvalues, two, 1, y);
  REFUSED("shape [3]", sums_merge, two, three);
}
