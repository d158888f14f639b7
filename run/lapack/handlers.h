/* The core has no error handlers of its own. It calls those that a facade found under its names,
 * which may be the program's. */

#include <stdbool.h>
#include <stddef.h>

struct handlers {
    /* From blas/errors.c. */
    void (*refuse)(const void *call);
    void (*xerbla)(const char *name, const void *number, size_t length);
};

/* The first of each width stay, but for those with plain names, which are the ones that programs replace. */
void reproblas_blas_use_handlers(int bits, bool are_plain, struct handlers handlers);
