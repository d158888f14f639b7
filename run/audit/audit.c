/* The auditor. glibc's loader shows it each library, before any of that one's code runs: see rtld-audit(7).
 *
 * Preloading alone would lose to RTLD_DEEPBIND, to a lookup by handle, and to a library's calls to
 * itself. So a BLAS is never loaded at all: the loader opens ours in its place. And libm, of which we
 * replace a part, has its table of symbols rewritten in this process's memory, so that every way of
 * looking up `exp` finds ours.
 *
 * The loader holds its lock during each call, so the statics need none. The auditor has a libc of its
 * own: what must touch the program's errno or environment is in the preloaded library. */

#include "known.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

/* The preloaded library's `exp_reproblas` replaces `exp`. */
#define REPLACEMENT_SUFFIX "_reproblas"

#define BUILDS_BY_CPU "glibc-hwcaps/"

struct path {
    struct path *next;
    const char *stand_in;
    char text[];
};

static struct settings settings;
/* The libraries that we displaced, and the objects whose needs are not yet checked. */
static struct path *displaced, *unchecked;
static struct link_map *program, *preload;
static struct elf preload_elf;
/* Whether the program's first libraries are all loaded. From then on we can call the preloaded one. */
static bool has_started;

static void stop_unless_allowed(const char *path, const char *cause) {
    if (!may_go_on(&settings, path, cause)) _exit(STOPPED);
}

static void *allocated(void *memory) {
    if (memory) return memory;
    say("out of memory");
    _exit(STOPPED);
}

static void push(struct path **list, const char *text, const char *stand_in) {
    struct path *path = allocated(malloc(sizeof *path + strlen(text) + 1));
    *path = (struct path){*list, stand_in};
    strcpy(path->text, text);
    *list = path;
}

static bool is_displaced(const char *text) {
    for (struct path *path = displaced; path; path = path->next)
        if (strcmp(path->text, text) == 0) return true;
    return false;
}

static char *our_file(char path[static PATH_MAX], const char *name) {
    snprintf(path, PATH_MAX, "%s/%s", settings.folder, name);
    return path;
}

/* The address of a symbol of the preloaded library, or 0. */
static uintptr_t preloaded(const char *name, const char *suffix) {
    char whole[strlen(name) + strlen(suffix) + 1];
    stpcpy(stpcpy(whole, name), suffix);
    const Elf64_Sym *symbol = elf_definition(&preload_elf, whole);
    return symbol ? preload->l_addr + symbol->st_value : 0;
}

EXPORT unsigned la_version(unsigned version) {
    Dl_info self;
    dladdr(&settings, &self);
    /* Copies, since a program may write over its environment. */
    settings.folder = allocated(strndup(self.dli_fname, file_name(self.dli_fname) - self.dli_fname - 1));
    settings.options = allocated(strdup(getenv(OPTIONS_VARIABLE) ?: ""));
    settings.report = allocated(strdup(getenv(REPORT_VARIABLE) ?: ""));
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* A build for newer CPUs gives way to the plain one beside its folder, though the loader keeps its name. */
static const char *plain_build(const char *name, char path[static PATH_MAX]) {
    const char *builds = strstr(name, BUILDS_BY_CPU);
    if (!builds || access(name, F_OK) != 0 || is_allowed(&settings, name)) return name;
    snprintf(path, PATH_MAX, "%.*s%s", (int)(builds - name), name, file_name(name));
    return access(path, R_OK) == 0 ? path : name;
}

/* Called with a library's name, and then with each path that the loader tries. A path too may have no
 * slash: an empty item of LD_LIBRARY_PATH means the current folder. */
EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    (void)cookie;
    static char path[PATH_MAX];
    if (flag == LA_SER_ORIG && !strchr(name, '/')) return is_ours(name) ? our_file(path, name) : (char *)name;

    const char *stand_in = is_allowed(&settings, name) ? NULL : stand_in_for(name);
    if (stand_in) {
        if (access(our_file(path, stand_in), R_OK) != 0) {
            say_why_stopped("can't read %s: %s", path, strerror(errno));
            _exit(STOPPED);
        }
        if (!is_displaced(name)) {
            push(&displaced, name, stand_in);
            report(&settings, "%s: replaced by %s", name, stand_in);
        }
        return path;
    }
    return (char *)plain_build(name, path);
}

/* Points each function of a loaded object at what `replacement` gives for its name, unless that is 0. */
static void redirect(struct link_map *object, const struct elf *elf, uintptr_t (*replacement)(const char *)) {
    Elf64_Sym *symbols = (Elf64_Sym *)(object->l_addr + elf->symbols_address);
    uintptr_t start = (uintptr_t)symbols & -getauxval(AT_PAGESZ);
    size_t size = (uintptr_t)(symbols + elf->symbol_count) - start;
    unsigned flags = elf_segment(elf, elf->symbols_address)->p_flags;
    if (mprotect((void *)start, size, PROT_READ | PROT_WRITE) != 0)
        return stop_unless_allowed(object->l_name, "has a table of symbols that this system won't let us change");

    for (Elf64_Sym *symbol = symbols; symbol < symbols + elf->symbol_count; symbol++) {
        unsigned type = ELF64_ST_TYPE(symbol->st_info);
        if (symbol->st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_GNU_IFUNC)) continue;
        uintptr_t address = replacement(elf->names + symbol->st_name);
        if (!address) continue;
        symbol->st_value = address - object->l_addr;
        symbol->st_info = ELF64_ST_INFO(ELF64_ST_BIND(symbol->st_info), STT_FUNC);
    }
    if (mprotect((void *)start, size, PROT_READ | (flags & PF_W ? PROT_WRITE : 0) | (flags & PF_X ? PROT_EXEC : 0))) {
        say_why_stopped("this system won't let us change the symbols of %s: %s", object->l_name, strerror(errno));
        _exit(STOPPED);
    }
}

static uintptr_t ours(const char *name) { return preloaded(name, REPLACEMENT_SUFFIX); }

static uintptr_t ours_or_refusal(const char *name) {
    if (!starts_with(name, "_ZGV")) return 0;
    return ours(name) ?: has_option(&settings, "keep-going") ? 0 : preloaded("reproblas_run_refuse_libmvec", "");
}

static uintptr_t refusal_of_plans(const char *name) {
    static const char *const PLANNERS[] = {"_plan_dft", "_plan_r2r", "_plan_many", "_plan_guru"};
    for (size_t i = 0; i < COUNT(PLANNERS); i++)
        if (strstr(name, PLANNERS[i])) return preloaded("reproblas_run_refuse_fftw", "");
    return 0;
}

static void replace_functions(struct link_map *object, const struct elf *elf) {
    const char *path = object->l_name, *name = file_name(path);
    if (is_allowed(&settings, path)) {
        report(&settings, "%s: left as it is", path);
    } else if (starts_with(name, "libm.so") || starts_with(name, "libopenlibm")) {
        redirect(object, elf, ours);
    } else if (starts_with(name, "libmvec.so")) {
        redirect(object, elf, ours_or_refusal);
        report(&settings, "%s: vector functions replaced", path);
    } else if (starts_with(name, "libgfortran") && elf_definition(elf, "GFORTRAN_8")) {
        redirect(object, elf, ours);
        report(&settings, "%s: matmul replaced", path);
    } else if (starts_with(name, "libgfortran")) {
        stop_unless_allowed(path, "is older than GCC 8's, and its matmul may pick its kernels by CPU");
    } else if (starts_with(name, "libfftw3") && elf_has_text(elf, "fftw: %s")) {
        /* Octave loads it whether it is needed or not, so only its use is stopped. */
        if (has_option(&settings, "keep-going"))
            stop_unless_allowed(path, "picks its kernels by CPU");
        else
            redirect(object, elf, refusal_of_plans);
    } else if (elf_definition(elf, "GOMP_parallel") && !has_option(&settings, "keep-openmp")) {
        redirect(object, elf, ours);
    }
}

/* NumPy reads its variable when it is imported. Before 1.25 it had only a list to disable. */
static void hold_numpy(const char *path, const struct elf *elf) {
    static const char *const VARIABLES[] = {"NPY_ENABLE_CPU_FEATURES", "NPY_DISABLE_CPU_FEATURES"};
    unsigned found = elf_texts(elf, VARIABLES, COUNT(VARIABLES));
    bool is_old = !(found & 1);
    if (!found || (is_old && !has_started)) return stop_unless_allowed(path, "is a NumPy too old to hold");
    *(bool *)preloaded("reproblas_run_has_old_numpy", "") = is_old;
    report(&settings, "%s: held to NumPy's baseline", path);
}

static void check_teams(const char *path, const struct elf *elf) {
    if (has_option(&settings, "keep-openmp") || is_allowed(&settings, path) || !assumes_its_team(elf)) return;
    bool goes_on = has_option(&settings, "keep-going");
    (goes_on ? warn_user : say_why_stopped)(
        "%s numbers OpenMP's threads but never asks how many there are, so one thread may do only part of the work. "
        "To give it its threads, with which results may vary, pass --keep-openmp. If one will do, pass --allow=%s",
        path, file_name(path));
    if (!goes_on) _exit(STOPPED);
}

static bool open_object(struct elf *elf, const struct link_map *object, const char *path) {
    if (!elf_open(elf, path)) return false;
    if (object->l_addr + elf->dynamic_address == (uintptr_t)object->l_ld) return true;
    elf_close(elf);
    return false;
}

/* The kernel's own library, which has no file. */
static bool is_vdso(const struct link_map *object) { return starts_with(object->l_name, "linux-vdso.so"); }

static void inspect(struct link_map *object) {
    const char *path = object->l_name;
    char other_path[PATH_MAX] = "";
    struct elf elf;
    bool is_open;
    if (object == program) {
        /* That link is to the loader, if the loader was started by name. */
        if ((is_open = open_object(&elf, object, "/proc/self/exe") &&
                       readlink("/proc/self/exe", other_path, sizeof other_path - 1) > 0))
            path = other_path;
        else
            is_open = open_object(&elf, object, path = (const char *)getauxval(AT_EXECFN));
    } else if (!is_vdso(object) && !is_ours(path) && !is_displaced(path)) {
        is_open = open_object(&elf, object, path = plain_build(path, other_path));
    } else {
        return;
    }
    if (!is_open) return stop_unless_allowed(path, "can't be read, to see what is in it");

    const char *fault = strstr(path, BUILDS_BY_CPU) ? "was picked by CPU, and has no plain build" : fault_of(path, &elf);
    if (fault)
        stop_unless_allowed(path, fault);
    else if (starts_with(file_name(path), "_multiarray_umath"))
        hold_numpy(path, &elf);
    else if (object != program)
        replace_functions(object, &elf);
    check_teams(path, &elf);
    elf_close(&elf);
    push(&unchecked, path, NULL);
}

EXPORT unsigned la_objopen(struct link_map *object, Lmid_t space, uintptr_t *cookie) {
    (void)space, (void)cookie;
    program = program ?: object;
    if (preload) {
        inspect(object);
    } else if (strcmp(file_name(object->l_name), PRELOAD) == 0 && elf_open(&preload_elf, object->l_name)) {
        preload = object;
        for (struct link_map *earlier = program; earlier; earlier = earlier->l_next) inspect(earlier);
    }
    /* The program may have changed the variables that this library is about to read. */
    if (has_started && preload) ((void (*)(void))preloaded("reproblas_run_restore", ""))();
    return 0;
}

static bool is_defined_elsewhere(const char *name) {
    bool is_defined = false;
    for (struct link_map *object = program; object && !is_defined; object = object->l_next) {
        struct elf elf;
        if (is_displaced(object->l_name) || !elf_open(&elf, object == program ? "/proc/self/exe" : object->l_name))
            continue;
        is_defined = elf_definition(&elf, name);
        elf_close(&elf);
    }
    return is_defined;
}

/* The loader would fail too, but maybe hours later, and without the cause. */
static void check_needs(const char *path, const struct elf *elf, const struct path *library) {
    char stand_in[PATH_MAX];
    struct elf theirs, ours;
    if (!elf_open(&theirs, library->text)) return;
    if (elf_open(&ours, our_file(stand_in, library->stand_in))) {
        for (size_t i = 0; i < elf->symbol_count; i++) {
            const char *name = elf_need(elf, i);
            if (!name || !elf_definition(&theirs, name) || elf_definition(&ours, name) || is_defined_elsewhere(name))
                continue;
            bool goes_on = has_option(&settings, "keep-going");
            (goes_on ? warn_user : say_why_stopped)(
                "%s needs %s from %s, and our BLAS and LAPACK lack it. To use that library, whose results may vary, "
                "pass --allow=%s",
                path, name, library->text, file_name(library->text));
            if (!goes_on) _exit(STOPPED);
        }
        elf_close(&ours);
    }
    elf_close(&theirs);
}

/* Every process has libm, through our library. The report has it only where it is used. */
static void report_libm(const char *path, const struct elf *elf) {
    static bool is_reported;
    if (starts_with(file_name(path), "libm.so") || is_allowed(&settings, "libm.so.6")) return;
    for (size_t i = 0; i < elf->symbol_count && !is_reported; i++) {
        const char *name = elf_need(elf, i);
        is_reported = name && name[0] != '_' && !starts_with(name, "omp_") && ours(name);
        if (is_reported) report(&settings, "libm.so.6: elementary functions replaced, for %s and the rest", path);
    }
}

EXPORT void la_activity(uintptr_t *cookie, unsigned flag) {
    (void)cookie;
    if (flag != LA_ACT_CONSISTENT || !program) return;
    if (!has_started && !preload) stop_unless_allowed((const char *)getauxval(AT_EXECFN), "has not loaded " PRELOAD);
    has_started = true;
    while (unchecked) {
        struct path *path = unchecked;
        struct elf elf;
        if ((displaced || *settings.report) && elf_open(&elf, path->text)) {
            for (struct path *library = displaced; library; library = library->next)
                check_needs(path->text, &elf, library);
            if (*settings.report) report_libm(path->text, &elf);
            elf_close(&elf);
        }
        unchecked = path->next;
        free(path);
    }
}
