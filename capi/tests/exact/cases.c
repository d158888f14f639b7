/* Runs those cases of spec/arrays.jsonl that the C functions can state, forwards and backwards. */
#define _GNU_SOURCE
#include <jansson.h>
#include <reproblas_exact.h>

#include "check.h"

static json_t *line;
static size_t word;

static const char *text(const char *key, const char *otherwise) {
  const char *value = json_string_value(json_object_get(line, key));
  return value ? value : otherwise;
}

static int is(const char *op) { return !strcmp(text("op", ""), op); }

/* The words of a list, packed. */
static char *words(const char *key, size_t size) {
  json_t *list = json_object_get(line, key);
  char *all = malloc(json_array_size(list) * size + 1);
  for (size_t i = 0; i < json_array_size(list); i++) {
    uint64_t wide = strtoull(json_string_value(json_array_get(list, i)), NULL, 16);
    uint32_t narrow = (uint32_t)wide;
    memcpy(all + i * size, size == 8 ? (void *)&wide : &narrow, size);
  }
  return all;
}

/* Calls the function for the type, and leaves its result in `out`. */
#define REAL(d, s, ...) \
  (word == 8 ? (void)(out.doubles[0] = reproblas_exact_##d(__VA_ARGS__)) : (void)(out.floats[0] = reproblas_exact_##s(__VA_ARGS__)))
#define EITHER(d, s, ...) (word == 8 ? reproblas_exact_##d(__VA_ARGS__) : reproblas_exact_##s(__VA_ARGS__))
#define ANY(d, s, z, c, ...) (is_complex ? EITHER(z, c, __VA_ARGS__, &out) : REAL(d, s, __VA_ARGS__))

static void check(int is_complex, size_t n, const void *x, const void *y, ptrdiff_t inc) {
  union { double doubles[2]; float floats[2]; uint64_t digest; } out;
  size_t size = is("digest") ? 8 : word, length = size * json_array_size(json_object_get(line, "value"));
  char *expected = words("value", size);
  if (is("sum")) ANY(dsum, ssum, zsum, csum, n, x, inc);
  if (is("mean")) ANY(dmean, smean, zmean, cmean, n, x, inc);
  if (is("dot")) ANY(ddot, sdot, zdotu, cdotu, n, x, inc, y, inc);
  if (is("dotc")) ANY(ddot, sdot, zdotc, cdotc, n, x, inc, y, inc);
  if (is("nrm2")) is_complex ? REAL(dznrm2, scnrm2, n, x, inc) : REAL(dnrm2, snrm2, n, x, inc);
  if (is("digest")) out.digest = is_complex ? EITHER(zdigest, cdigest, n, x, inc) : EITHER(ddigest, sdigest, n, x, inc);
  CHECK(length && !memcmp(&out, expected, length));

  /* The same terms through an accumulator: all at once, then one at a time. */
  for (int singly = 0; singly < 2 && !is_complex && (is("sum") || is("dot")); singly++) {
    reproblas_exact_accumulator s = REPROBLAS_EXACT_ZERO;
    const double *dx = x, *dy = y;
    const float *sx = x, *sy = y;
    if (!singly) is("sum") ? EITHER(dadd_sum, sadd_sum, &s, n, x, inc) : EITHER(dadd_dot, sadd_dot, &s, n, x, inc, y, inc);
    for (ptrdiff_t i = 0; singly && i != (ptrdiff_t)n * inc; i += inc) {
      if (is("sum")) word == 8 ? reproblas_exact_dadd(&s, dx[i]) : reproblas_exact_sadd(&s, sx[i]);
      else word == 8 ? reproblas_exact_dadd_product(&s, dx[i], dy[i]) : reproblas_exact_sadd_product(&s, sx[i], sy[i]);
    }
    REAL(dvalue, svalue, &s);
    CHECK(!memcmp(&out, expected, length));
  }
  free(expected);
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  FILE *file = fopen(argv[1], "r");
  CHECK(file);
  int count = 0;
  set_mode();
  for (; (line = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL)); json_decref(line)) {
    const char *type = text("type", "");
    int is_complex = json_is_true(json_object_get(line, "x_complex")), is_dot = is("dot") || is("dotc");
    word = !strcmp(type, "f64") ? 8 : !strcmp(type, "f32") ? 4 : 0;
    if (!word || !(is_dot || is("sum") || is("mean") || is("nrm2") || is("digest"))) continue;
    if (strcmp(type, text("y_type", type)) || (!is("digest") && strcmp(type, text("to", type)))) continue;
    if (json_object_get(line, "mask") || json_object_get(line, "skip_nan") || is_dot != !!json_object_get(line, "y")) continue;
    size_t stored = json_array_size(json_object_get(line, "x")), n = stored >> is_complex;
    if (is_dot && is_complex != json_is_true(json_object_get(line, "y_complex"))) continue;
    if (is_dot && stored != json_array_size(json_object_get(line, "y"))) continue;

    char *x = words("x", word), *y = words(is_dot ? "y" : "x", word);
    size_t last = n ? (n - 1) * word << is_complex : 0;
    check(is_complex, n, x, y, 1);
    check(is_complex, n, x + last, y + last, -1);
    free(x);
    free(y);
    count++;
  }
  printf("%d cases\n", count);
  CHECK(feof(file) && count >= 40);
  fclose(file);
  check_mode_is_kept();
}
