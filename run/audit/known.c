#include "known.h"

#include <stdio.h>
#include <stdlib.h>

/* How each spelling writes a Fortran and a C name, and which of our libraries has it. */
static const struct spelling {
    const char *prefix, *fortran_suffix, *c_suffix, *library;
} SPELLINGS[] = {
    {"", "_", "", FACADE "plain32.so"},
    {"", "_64_", "64_", FACADE "suffix64.so"},
    {"scipy_", "_", "", FACADE "scipy32.so"},
    {"scipy_", "_64_", "64_", FACADE "scipy64.so"},
};

/* Many programs have a ddot or a daxpy of their own, which is harmless. These mark a whole library. */
static const char *const ROUTINES[] = {"sgemm",  "dgemm",  "zgemm",       "dgetrf",
                                       "dpotrf", "dgesdd", "cblas_sgemm", "cblas_dgemm"};

static const struct spelling *spelling_of(const struct elf *elf) {
    for (const struct spelling *spelling = SPELLINGS; spelling < SPELLINGS + COUNT(SPELLINGS); spelling++) {
        for (size_t i = 0; i < COUNT(ROUTINES); i++) {
            char name[32];
            stpcpy(stpcpy(stpcpy(name, spelling->prefix), ROUTINES[i]),
                   starts_with(ROUTINES[i], "cblas_") ? spelling->c_suffix : spelling->fortran_suffix);
            if (elf_definition(elf, name)) return spelling;
        }
    }
    return NULL;
}

/* The libraries that hold a BLAS or a LAPACK, and nothing else that their users need. */
static const char *const DISPLACED[] = {"libblas",      "libcblas", "liblapack",  "libopenblas", "libscipy_openblas",
                                        "libflexiblas", "libRblas", "libRlapack", "libgslcblas"};

/* It only passes calls on, to a library that it opens and we see. */
static bool is_trampoline(const char *path) { return starts_with(file_name(path), "libblastrampoline"); }

/* What follows a dash or a dot is a version or a hash. */
static bool is_named_64(const char *path) {
    const char *name = file_name(path);
    return memmem(name, strcspn(name, "-."), "64", 2);
}

static bool has_wide_integers(const char *path, const struct elf *elf) {
    char *target = realpath(path, NULL);
    bool is_wide = is_named_64(path) || (target && is_named_64(target)) || elf_has_text(elf, "USE64BITINT");
    free(target);
    return is_wide;
}

const char *stand_in_for(const char *path) {
    size_t i = 0;
    while (i < COUNT(DISPLACED) && !starts_with(file_name(path), DISPLACED[i])) i++;
    struct elf elf;
    if (i == COUNT(DISPLACED) || is_trampoline(path) || is_ours(path) || !elf_open(&elf, path)) return NULL;
    const struct spelling *spelling = spelling_of(&elf);
    const char *library = spelling ? spelling->library : NULL;
    if (spelling == SPELLINGS && has_wide_integers(path, &elf)) library = FACADE "plain64.so";
    elf_close(&elf);
    return library;
}

/* By the start of the file name. Each has floating-point code for several CPUs, or compiles it for this one. */
static const char *const DISPATCHERS[] = {
    "libmkl_",        "libsvml",       "libimf.",        "libippcore",    "libdnnl",
    "libmkldnn",      "libxsmm",       "libsleef",       "libalm.",       "libamdlibm",
    "libamath",       "libvolk",       "libtorch_cpu",   "libtensorflow", "libjax_common",
    "xla_extension.", "onnxruntime_",  "libonnxruntime", "cv2.",          "libopencv_core",
    "libllvmlite",    "libjulia",
};

/* A library that is linked in statically may export nothing, but it brings its strings. */
enum { OPENBLAS, MKL, BLIS, FFTW, MATMUL, INTEL, SIGNATURE_COUNT };
static const char *const SIGNATURES[] = {
    [OPENBLAS] = "OPENBLAS_BLOCK_FACTOR",
    [MKL] = "MKL_ENABLE_INSTRUCTIONS",
    [BLIS] = "libblis: Aborting",
    [FFTW] = "fftw: %s:%d: assertion failed",
    [MATMUL] = "RANK (a) == 2 || GFC_DESCRIPTOR_RANK (b) == 2",
    [INTEL] = "the processor support Intel(R)",
};
static const char *const CAUSES[] = {
    [OPENBLAS] = "has OpenBLAS inside, where it can't be displaced",
    [MKL] = "has MKL inside, where it can't be displaced",
    [BLIS] = "has BLIS inside, where it can't be displaced",
    [FFTW] = "has FFTW inside, which picks its kernels by CPU",
    [MATMUL] = "has libgfortran's matmul inside, which picks its kernels by CPU",
    [INTEL] = "has the runtime of Intel's compilers inside, which picks its kernels by CPU",
};

const char *fault_of(const char *path, const struct elf *elf) {
    const char *name = file_name(path);
    for (size_t i = 0; i < COUNT(DISPATCHERS); i++)
        if (starts_with(name, DISPATCHERS[i])) return "picks its kernels by CPU";
    unsigned found = elf_texts(elf, SIGNATURES, SIGNATURE_COUNT);
    /* That is stopped at its first plan. */
    if (starts_with(name, "libfftw3")) found &= ~(1u << FFTW);
    /* And that has its matmul replaced. */
    if (starts_with(name, "libgfortran")) found &= ~(1u << MATMUL);
    if (found) return CAUSES[__builtin_ctz(found)];
    return spelling_of(elf) && !is_trampoline(path) ? "has a BLAS or LAPACK that can't be displaced" : NULL;
}

/* By the start of the name, in GCC's runtime and in LLVM's: calls that give a team's size, or share out work. */
static const char *const FITS_ANY_TEAM[] = {
    "omp_get_num_threads", "omp_get_max_threads", "omp_get_num_procs",      "omp_get_team_size", "GOMP_loop",
    "GOMP_parallel_loop",  "GOMP_sections",       "GOMP_parallel_sections", "GOMP_task",         "__kmpc_for_static",
    "__kmpc_dispatch",     "__kmpc_omp_task",
};

bool assumes_its_team(const struct elf *elf) {
    bool starts_teams = false, numbers_threads = false;
    for (size_t i = 0; i < elf->symbol_count; i++) {
        const char *name = elf_need(elf, i);
        if (!name) continue;
        for (size_t j = 0; j < COUNT(FITS_ANY_TEAM); j++)
            if (starts_with(name, FITS_ANY_TEAM[j])) return false;
        starts_teams |= starts_with(name, "GOMP_parallel") || starts_with(name, "__kmpc_fork_call");
        numbers_threads |= starts_with(name, "omp_get_thread_num");
    }
    return starts_teams && numbers_threads;
}
