#include "../check.h"

/* One line of spec/vectors.jsonl, with its runs expanded. */
typedef struct {
  word *words;
  int len;
} list;

typedef struct {
  const char *op;
  int fold, m, n, k;
  list x, y, a, b, c, alpha, beta, state, value;
} spec_case;

/* Calls `test` with each case of this element type, and returns how many there were. */
int each_case(const char *path, void (*test)(const spec_case *));

/* These three do no arithmetic of their own, so they run under any floating-point settings. */
void test_bulk(const spec_case *c);
void test_steps(const spec_case *c);
void test_product(const spec_case *c);

/* Whether even inexact results trap. Single steps may then trap too, and are left out. */
extern int every_trap;

void test_edges(void);
void test_defects(void);
void test_far_elements(void);
void test_refusals(void);

/* A strided accumulator: primaries at every other element, and carries backwards at every third. */
typedef struct {
  word *pri, *car;
  int fold, parts;
} strided;

#define STRIDED(s) (s).pri, 2, (s).car + 3 * (s).parts * ((s).fold - 1), -3

strided new_strided(int fold, int parts);

/* Frees it, and says whether it held these packed words, with nothing written between them. */
int strided_was(strided s, const word *packed);

/* A copy of n elements, backwards at every other place. The last of them is at the start. */
word *spread(const word *x, int n);

#define SPREAD(p, n) (p) + ((n) ? 2 * PARTS * ((n) - 1) : 0), -2
