/* What we know of other people's libraries. */

#ifndef AUDIT_KNOWN_H
#define AUDIT_KNOWN_H

#include "elf.h"

/* How the name of a facade starts. threadpoolctl looks for the first word. */
#define FACADE "libopenblas.reproblas-run-"

static inline bool is_ours(const char *path) {
    return starts_with(file_name(path), OURS) || starts_with(file_name(path), FACADE);
}

/* The file name of our library that stands in for the BLAS or LAPACK at `path`, or NULL. */
const char *stand_in_for(const char *path);

/* Why a loaded object's results may vary in a way that we can't hold, or NULL. */
const char *fault_of(const char *path, const struct elf *elf);

/* Whether it starts OpenMP's teams and numbers their threads, with no way to fit its work to a smaller team. */
bool assumes_its_team(const struct elf *elf);

#endif
