/* The error handlers of a facade, for one width of integer. `link` gives it the names in capitals. */

#include "../../blas/errors.c"
#include "handlers.h"

__attribute__((constructor)) static void offer_handlers(void) {
    struct handlers handlers = {(void (*)(const void *))REFUSE, (void (*)(const char *, const void *, size_t))XERBLA};
    reproblas_blas_use_handlers(8 * sizeof(INT), ARE_PLAIN, handlers);
}
