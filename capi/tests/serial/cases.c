/* Reading spec/vectors.jsonl, and laying its operands out with gaps. */
#include <jansson.h>

#include "serial.h"

static uint64_t split_mix(uint64_t *state) {
  uint64_t z = *state += 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

static json_int_t number(const json_t *object, const char *key) {
  return json_integer_value(json_object_get(object, key));
}

static word *put(word *at, pattern bits) { return (word *)memcpy(at, &bits, sizeof bits) + 1; }

static word *expand(word *at, const json_t *run) {
  const json_t *range = json_object_get(run, "exp");
  uint64_t low = json_integer_value(json_array_get(range, 0));
  uint64_t high = json_integer_value(json_array_get(range, 1));
  uint64_t state = number(run, "seed"), bits = number(run, "bits");
  char sign = *json_string_value(json_object_get(run, "sign"));
  for (int i = 0; i < number(run, "n"); i++) {
    uint64_t first = split_mix(&state), second = split_mix(&state);
    uint64_t negative = sign == 'a' ? first & 1 : sign == '-';
    uint64_t exponent = low + (first >> 1) % (high - low + 1);
    uint64_t fraction = bits ? second >> (64 - bits) << (FORMAT(MANT_DIG) - 1 - bits) : 0;
    at = put(at, negative << (8 * sizeof(word) - 1) | exponent << (FORMAT(MANT_DIG) - 1) | fraction);
  }
  return at;
}

static list read_list(const json_t *fields, const char *key) {
  json_t *entries = json_object_get(fields, key), *entry;
  size_t i;
  int len = 0;
  json_array_foreach(entries, i, entry) len += json_is_string(entry) ? 1 : number(entry, "n");
  word *words = new_words(len), *at = words;
  json_array_foreach(entries, i, entry) {
    at = json_is_string(entry) ? put(at, strtoull(json_string_value(entry), NULL, 16))
                               : expand(at, entry);
  }
  return (list){words, len};
}

int each_case(const char *path, void (*test)(const spec_case *)) {
  const char *types[2][2] = {{"\"f32\"", "\"f64\""}, {"\"c32\"", "\"c64\""}};
  const char *keys[] = {"x", "y", "a", "b", "c", "alpha", "beta", "state", "value"};
  FILE *file = fopen(path, "r");
  CHECK(file);
  char *text = NULL;
  size_t room = 0;
  int cases = 0;
  for (int line = 1; getline(&text, &room, file) > 0; line++) {
    if (!strstr(text, types[PARTS - 1][DOUBLE])) continue;
    snprintf(context, sizeof context, "vector %d", line);
    json_t *fields = json_loads(text, 0, NULL);
    CHECK(fields);
    spec_case c = {.op = json_string_value(json_object_get(fields, "op")),
                   .fold = number(fields, "fold"),
                   .m = number(fields, "m"),
                   .n = number(fields, "n"),
                   .k = number(fields, "k")};
    list *lists[] = {&c.x, &c.y, &c.a, &c.b, &c.c, &c.alpha, &c.beta, &c.state, &c.value};
    for (int i = 0; i < 9; i++) *lists[i] = read_list(fields, keys[i]);
    test(&c);
    for (int i = 0; i < 9; i++) free(lists[i]->words);
    json_decref(fields);
    cases++;
  }
  context[0] = 0;
  free(text);
  fclose(file);
  CHECK(cases > 0);
  return cases;
}

strided new_strided(int fold, int parts) {
  return (strided){new_words(parts * (2 * fold - 1)), new_words(parts * (3 * fold - 2)), fold, parts};
}

int strided_was(strided s, const word *packed) {
  strided right = new_strided(s.fold, s.parts);
  for (int level = 0; level < s.fold; level++) {
    size_t size = s.parts * sizeof(word);
    memcpy(right.pri + 2 * s.parts * level, packed + s.parts * level, size);
    memcpy(right.car + 3 * s.parts * (s.fold - 1 - level), packed + s.parts * (s.fold + level), size);
  }
  int equal = same(s.pri, right.pri, s.parts * (2 * s.fold - 1)) &&
              same(s.car, right.car, s.parts * (3 * s.fold - 2));
  free(s.pri), free(s.car), free(right.pri), free(right.car);
  return equal;
}

word *spread(const word *x, int n) {
  size_t len = n ? PARTS * (2 * n - 1) : 0;
  /* The gaps hold NaN. */
  word *copy = memset(new_words(len), 0xff, len * sizeof(word));
  for (int i = 0; i < n; i++) memcpy(copy + 2 * PARTS * (n - 1 - i), x + PARTS * i, PARTS * sizeof(word));
  return copy;
}
