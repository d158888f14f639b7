/* What the core needs besides the BLAS and LAPACK. */

#include "handlers.h"

#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

void reproblas_blas_set_num_threads(int threads);
int reproblas_blas_get_num_threads(void);

static struct handlers handlers32, handlers64;

void reproblas_blas_use_handlers(int bits, bool are_plain, struct handlers handlers) {
    struct handlers *current = bits == 32 ? &handlers32 : &handlers64;
    if (are_plain || !current->refuse) *current = handlers;
}

static int cores(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
}

/* Process pools share out the cores with this variable. */
__attribute__((constructor)) static void heed_openblas_variable(void) {
    int threads = atoi(getenv("OPENBLAS_NUM_THREADS") ?: "0");
    if (threads > 0 && !getenv("REPROBLAS_NUM_THREADS"))
        reproblas_blas_set_num_threads(threads < cores() ? threads : cores());
}

/* As in `link`, f names a Fortran routine, and n one whose name in C has no "cblas_". OpenBLAS's are
 * for programs such as threadpoolctl, which find a library by its name and ask about its threads. */
#define EXTRAS(bits)                                                                                                   \
    void reproblas_blas_refuse_##bits(const void *call) { handlers##bits.refuse(call); }                               \
    void reproblas_blas_xerbla_##bits(const char *name, const void *number, size_t length) {                           \
        handlers##bits.xerbla(name, number, length);                                                                   \
    }                                                                                                                  \
    double reproblas_blas_f##bits##_dsecnd(void) { return (double)clock() / CLOCKS_PER_SEC; }                          \
    float reproblas_blas_f##bits##_second(void) { return (float)clock() / CLOCKS_PER_SEC; }                            \
    void reproblas_blas_n##bits##_openblas_set_num_threads(int threads) { reproblas_blas_set_num_threads(threads); }   \
    void reproblas_blas_n##bits##_goto_set_num_threads(int threads) { reproblas_blas_set_num_threads(threads); }       \
    void reproblas_blas_f##bits##_openblas_set_num_threads(int *threads) { reproblas_blas_set_num_threads(*threads); } \
    int reproblas_blas_n##bits##_openblas_get_num_threads(void) { return reproblas_blas_get_num_threads(); }           \
    int64_t reproblas_blas_f##bits##_openblas_get_num_threads(void) { return reproblas_blas_get_num_threads(); }       \
    int reproblas_blas_n##bits##_openblas_get_num_procs(void) { return cores(); }                                      \
    int reproblas_blas_n##bits##_openblas_get_parallel(void) { return 1; /* POSIX threads */ }                         \
    const char *reproblas_blas_n##bits##_openblas_get_corename(void) { return "reproblas"; }                           \
    const char *reproblas_blas_n##bits##_openblas_get_config(void) {                                                   \
        return bits == 64 ? "reproblas " VERSION " USE64BITINT" : "reproblas " VERSION;                                \
    }
EXTRAS(32)
EXTRAS(64)
