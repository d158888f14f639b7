/* The call that the Fortran modules of version 0.1.0 make. Programs that were linked with them
 * still make it. */
#include <complex.h>
#include <stddef.h>

struct request {
  char routine[32], operation, element;
  int fold, comm;
  void (*all_reduce)(void);
  const void *operands[2];
  ptrdiff_t lengths[2];
};

void reproblas_fortran_reduce(const struct request *, void *);

#define RESULT(total, operation, element, x, y, n) \
  (reproblas_fortran_reduce(&(struct request){"routine", operation, element, 3, 0, 0, {x, y}, {n, n}}, &total), total)

int main(int arguments, char **words) {
  float s[] = {3, 4}, single;
  double d[] = {1e16, 1, -1e16, 1}, twice;
  float complex c[] = {3 + 4 * I, 12 * I};
  double complex z[] = {3 + 4 * I, 12 * I}, pair;
  (void)words;
  /* An argument asks for the length of an assumed-size array. */
  if (arguments > 1) return RESULT(twice, 's', 'd', d, d, -1) != 0;
  return !(RESULT(twice, 's', 'd', d, d, 4) == 2 && RESULT(single, 'd', 's', s, s, 2) == 25 &&
           RESULT(single, 'n', 'c', c, c, 2) == 13 && RESULT(pair, 'c', 'z', z, z, 2) == 169 &&
           RESULT(twice, 's', 'd', NULL, NULL, 0) == 0);
}
