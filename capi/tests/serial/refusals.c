/* Bad arguments abort, with the function's name and the argument's. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "serial.h"

static FILE *messages;

static int in_child(void) {
  messages = tmpfile();
  if (fork() != 0) return 0;
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  dup2(fileno(messages), STDERR_FILENO);
  return 1;
}

static int child_aborted(const char *start) {
  int status;
  char text[200] = {0};
  wait(&status);
  rewind(messages);
  int said = fgets(text, sizeof text, messages) && !strncmp(text, start, strlen(start));
  if (!said) fprintf(stderr, "the message was: %s\n", text);
  fclose(messages);
  return said && WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
}

#define REFUSES(reason, function, ...)                 \
  do {                                                 \
    if (in_child()) function(__VA_ARGS__), _exit(0);   \
    CHECK(child_aborted(NAME(function) ": " reason));  \
  } while (0)

void test_refusals(void) {
  word w[ROOM] = {0}, one[2] = {1, 0}, full[6];
#if DOUBLE
  REFUSES("fold is 53, but must be from 2 to 52", FN(reproBLAS_r, n_, nrm2), 53, 1, w, 1);
#else
  REFUSES("fold is 22, but must be from 2 to 21", FN(reproBLAS_r, n_, nrm2), 22, 1, w, 1);
#endif
  REFUSES("fold is 1,", FN(binnedBLAS_, t_, b, t_, sum), 1, 0, w, 1, w);
  REFUSES("fold is -3,", FN(binned_, t_, balloc), -3);
  REFUSES("fold is 0,", FN(binned_, t_, b, t_, add), 0, ARG(one), w);
  REFUSES("X is a null pointer", FN(reproBLAS_, n_, asum), 1, NULL, 1);
  REFUSES("Y is a null pointer", FN(binnedBLAS_, t_, b, t_, dot_), 3, 1, w, 1, NULL, 1, w);
  REFUSES("Z is a null pointer", FN(binnedBLAS_, t_, b, t_, dot_), 3, 1, w, 1, w, 1, NULL);
  REFUSES("carX is a null pointer", FN(binned_, t_, mrenorm), 3, w, 1, NULL, 1);
  REFUSES("Y is a null pointer", FN(binned_, t_, b, t_, baddv), 3, 1, w, 1, NULL, 1);
  REFUSES("X is -1,", FN(binned_, r_, mbins), -1);
#if PARTS == 2
  REFUSES("X is a null pointer", FN(binned_, t_, b, t_, add), 3, NULL, w);
  REFUSES("sum is a null pointer", FN(reproBLAS_, t_, sum_sub), 1, w, 1, NULL);
#endif

#define GEMV(reason, order, trans, lda, a) \
  REFUSES(reason, FN(reproBLAS_, t_, gemv), order, trans, 2, 3, ARG(one), a, lda, w, 1, ARG(one), w, 1)
  GEMV("Order is 'x'", 'x', 'n', 3, w);
  GEMV("TransA is '\\x00'", 'r', 0, 3, w);
  GEMV("lda is 2, but must be at least 3", 'r', 't', 2, w);
  GEMV("lda is -4, but must be at least 2", 'c', 'n', -4, w);
  GEMV("A is a null pointer", 'c', 'n', 2, NULL);
#define GEMM(reason, trans, ldb, ldc)                                                              \
  REFUSES(reason, FN(binnedBLAS_, t_, b, t_, gemm), 3, 'c', 'n', trans, 2, 3, 4, ARG(one), w, 2, w, \
          ldb, w, ldc)
  GEMM("TransB is 'R'", 'R', 4, 2);
  GEMM("ldb is 3, but must be at least 4", 'n', 3, 2);
  GEMM("ldc is 1, but must be at least 2", 't', 3, 1);

  FN(binned_, r_, b, r_, conv)(3, 1, full);
  REFUSES("scaleY is 3e0,", FN(binnedBLAS_, r_, b, t_, ssq), 3, 1, w, 1, 3, full);
  REFUSES("scaleX is -1e0,", FN(binned_, r_, b, r_, baddsq), 3, -1, full, 0, w);
  REFUSES("X is 1e0, but must be at least scaleY", FN(binned_, t_, m, r_, rescale), 3, 1,
          ldexp(1, WIDTH), w, 1, w + 6, 1);
}
