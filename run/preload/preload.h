/* The preloaded library. It exports `exp_reproblas` and the like, at which the auditor points libm's
 * `exp`. Exporting `exp` itself would also capture a program's own `gamma` or `cospi`. */

#ifndef PRELOAD_H
#define PRELOAD_H

#include "../hold/hold.h"

#include <spawn.h>

#define REPLACES(name) name##_reproblas
/* `name` is another name for what replaces `original`. */
#define ALIAS(name, original) EXPORT extern typeof(REPLACES(original)) REPLACES(name) __attribute__((alias(#original "_reproblas")));
/* C23 also has a function under the names of _Float64, _Float32x and _Float32. */
#define TYPE_ALIASES(name) ALIAS(name##f64, name) ALIAS(name##f32x, name) ALIAS(name##f32, name##f)

const struct settings *own_settings(void);
/* Puts the hold back in our own environment. */
EXPORT void reproblas_run_restore(void);
/* Writes the start of a path to the child's current folder: nothing, or text that ends in a slash. It fails if it can't tell. */
bool folder_after(const posix_spawn_file_actions_t *actions, char folder[static PATH_MAX]);

#endif
