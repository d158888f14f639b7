/* Keeps the hold on this process, and refuses calls that it can't hold. */

#include "preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DISABLED "NPY_DISABLE_CPU_FEATURES"

static struct settings settings;

static void read_settings(void) {
    Dl_info self;
    dladdr(&settings, &self);
    /* Copies, since a program may clear its environment. */
    struct settings found = settings_in(environ, (struct settings){NULL, "", ""});
    settings.folder = strndup(self.dli_fname, file_name(self.dli_fname) - self.dli_fname - 1);
    settings.options = strdup(found.options);
    settings.report = strdup(found.report);
    if (settings.folder && settings.options && settings.report) return;
    say("out of memory");
    _exit(STOPPED);
}

/* Another library's constructor may need them before ours has run. */
const struct settings *own_settings(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &settings;
}

__attribute__((constructor)) static void start(void) { own_settings(); }

/* The auditor sets it. */
EXPORT bool reproblas_run_has_old_numpy;

/* Such a NumPy warns of a feature that the CPU lacks. On AArch64 it has no loops above its baseline. */
static void list_features(char list[static 128]) {
    *list = '\0';
#ifdef __x86_64__
    __builtin_cpu_init();
#define HAS(feature) __builtin_cpu_supports(feature)
    if (HAS("sse4.2")) strcat(list, "SSSE3 SSE41 SSE42");
    if (HAS("avx")) strcat(list, " AVX");
    if (HAS("fma")) strcat(list, " F16C FMA3");
    if (HAS("avx2")) strcat(list, " AVX2");
    if (HAS("avx512f")) strcat(list, " AVX512F AVX512CD");
    if (HAS("avx512vl") && HAS("avx512bw") && HAS("avx512dq")) strcat(list, " AVX512_SKX");
#endif
}

/* Other threads may be reading the environment, so it is written only where it differs. */
static int adopt(char *const held[], void *context) {
    (void)context;
    for (; *held; held++) {
        char **entry = environ;
        while (entry && *entry && *entry != *held && strcmp(*entry, *held) != 0) entry++;
        if (entry && *entry) continue;
        char *copy = strdup(*held);
        if (!copy || putenv(copy) != 0) return -1;
    }
    return 0;
}

EXPORT void reproblas_run_restore(void) {
    int error = errno;
    struct settings current = settings_in(environ, *own_settings());
    bool has_failed = with_hold(&current, false, environ, adopt, NULL);
    char features[128] = "";
    if (reproblas_run_has_old_numpy) list_features(features);
    if (strcmp(features, getenv(DISABLED) ?: "") != 0) {
        char *entry;
        has_failed |= asprintf(&entry, DISABLED "=%s", features) < 0 || putenv(entry) != 0;
    }
    if (has_failed) {
        say("out of memory");
        _exit(STOPPED);
    }
    errno = error;
}

/* So that omp_get_max_threads gives the size that a team will have. */
EXPORT void REPLACES(omp_set_num_threads)(void) {}
ALIAS(omp_set_num_threads_, omp_set_num_threads)
ALIAS(omp_set_num_threads_8_, omp_set_num_threads)

/* And so does a program that shares out its work by this. */
EXPORT int REPLACES(omp_get_num_procs)(void) { return 1; }
ALIAS(omp_get_num_procs_, omp_get_num_procs)

EXPORT void reproblas_run_refuse_fftw(void) {
    may_go_on(own_settings(), "libfftw3", "picks its kernels by CPU");
    _exit(STOPPED);
}

EXPORT void reproblas_run_refuse_libmvec(void) {
    may_go_on(own_settings(), "libmvec", "was called for a vector function that we lack");
    _exit(STOPPED);
}
