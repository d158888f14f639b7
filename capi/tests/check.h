/* What the C tests share. Each is compiled once for each element type, with -DTYPE_d and so on. */
#ifndef CHECK_H
#define CHECK_H

#include <binnedBLAS.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* t_ is the letter of the element type, and r_ that of its real type. */
#if defined TYPE_d
#define t_ d
#elif defined TYPE_s
#define t_ s
#elif defined TYPE_z
#define t_ z
#else
#define t_ c
#endif

#if defined TYPE_d || defined TYPE_z
#define r_ d
#define DOUBLE 1
#define LIMIT(name) binned_DB##name
#define FORMAT(name) DBL_##name
#define WIDTH DBWIDTH
typedef double word;
typedef uint64_t pattern;
#else
#define r_ s
#define DOUBLE 0
#define LIMIT(name) binned_SB##name
#define FORMAT(name) FLT_##name
#define WIDTH SBWIDTH
typedef float word;
typedef uint32_t pattern;
#endif

/* Pastes a name together: FN(binned_, t_, b, t_, add) is binned_dbdadd for doubles. */
#define FN(...) PASTE(__VA_ARGS__, , , , , )
#define PASTE(a, b, c, d, e, f, ...) a##b##c##d##e##f
#define NAME(...) QUOTE(__VA_ARGS__)
#define QUOTE(...) #__VA_ARGS__

/* ARG passes the element at p as the library takes it. INTO stores a function's result at p. */
#if defined TYPE_z || defined TYPE_c
#define PARTS 2
#define n_ FN(r_, t_)
#define dot_ dotu
#define ARG(p) (p)
#define INTO(p, function, ...) FN(function, _sub)(__VA_ARGS__, p)
#else
#define PARTS 1
#define n_ t_
#define dot_ dot
#define ARG(p) (*(p))
#define INTO(p, function, ...) (*(p) = function(__VA_ARGS__))
#endif

/* Room for any state, with a scale. */
#define ROOM (1 + 4 * binned_DBMAXFOLD)

/* Says which case is running, for the message of a failed check. */
extern char context[64];
extern long checks;

#define CHECK(condition)                                                                    \
  do {                                                                                      \
    checks++;                                                                               \
    if (!(condition)) {                                                                     \
      fprintf(stderr, "%s:%d: type %s %s: failed: %s\n", __FILE__, __LINE__, NAME(t_), context, \
              #condition);                                                                  \
      exit(1);                                                                              \
    }                                                                                       \
  } while (0)

/* Whether n words have the same bits. */
static inline int same(const word *a, const word *b, size_t n) {
  return n == 0 || !memcmp(a, b, n * sizeof(word));
}

/* Exactly n zero words, so that valgrind sees any access past them. */
static inline word *new_words(size_t n) {
  word *words = calloc(n ? n : 1, sizeof(word));
  CHECK(words);
  return words;
}

#endif
