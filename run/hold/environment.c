/* The variables that carry the hold. */

#include "hold.h"

#include <alloca.h>

/* The BLAS and the Python package read this in place of OMP_NUM_THREADS: see src/cores.rs. */
#define USERS_THREADS "REPROBLAS_RUN_OMP_NUM_THREADS"
/* Our value for OMP_NUM_THREADS. The zero tells it from a 1 of the user's, which binds the BLAS too. */
#define ONE_THREAD "01"

/* With an auditor, glibc sizes the static thread-local storage before it has seen the program's
 * libraries. This leaves room for those that need some, as allocators do. */
#define STATIC_TLS "glibc.rtld.optional_static_tls="
#define STATIC_TLS_BYTES "8192"

/* AddressSanitizer ends a program if a library comes before its own, lest that one have malloc. Ours hasn't. */
#define LINK_ORDER "verify_asan_link_order="

struct variable {
    const char *name;
    /* The value is these, joined. With none, the variable is removed. */
    const char *parts[5];
};

static const char *value_of(const char *entry, const char *name) {
    size_t length = strlen(name);
    return strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : NULL;
}

/* The last one, which is the one that the loader takes. */
static const char *find(char *const environment[], const char *name, const char *otherwise) {
    for (; environment && *environment; environment++) otherwise = value_of(*environment, name) ?: otherwise;
    return otherwise;
}

struct settings settings_in(char *const environment[], struct settings own) {
    own.options = find(environment, OPTIONS_VARIABLE, own.options);
    own.report = find(environment, REPORT_VARIABLE, own.report);
    return own;
}

/* The user's `list`, with our item at its end unless it has the `mark` of one. */
static struct variable appended(const char *name, const char *list, const char *mark, const char *folder,
                                const char *item) {
    if (strstr(list, mark)) return (struct variable){name, {list}};
    return (struct variable){name, {list, *list ? ":" : "", folder, *folder ? "/" : "", item}};
}

static void remove_auditor(char *list) {
    char *end = strstr(list, AUDITOR);
    if (!end) return;
    char *start = end;
    while (start > list && *start != ':') start--;
    end = strchrnul(end, ':');
    if (start == list && *end) end++;
    memmove(start, end, strlen(end) + 1);
}

int with_hold(const struct settings *settings, bool is_launcher, char *const environment[],
              int (*then)(char *const held[], void *context), void *context) {
    char *auditors = strdupa(find(environment, "LD_AUDIT", ""));
    if (is_launcher) remove_auditor(auditors);
    const char *threads = find(environment, "OMP_NUM_THREADS", "");
    if (strcmp(threads, ONE_THREAD) == 0) threads = find(environment, USERS_THREADS, threads);

    const struct variable variables[] = {
        {OPTIONS_VARIABLE, {settings->options}},
        {REPORT_VARIABLE, {settings->report}},
        appended("LD_AUDIT", auditors, AUDITOR, settings->folder, AUDITOR),
        /* With no folder, since a space would split it. */
        appended("LD_PRELOAD", find(environment, "LD_PRELOAD", ""), PRELOAD, "", PRELOAD),
        appended("GLIBC_TUNABLES", find(environment, "GLIBC_TUNABLES", ""), STATIC_TLS, "",
                 STATIC_TLS STATIC_TLS_BYTES),
        appended("ASAN_OPTIONS", find(environment, "ASAN_OPTIONS", ""), LINK_ORDER, "", LINK_ORDER "0"),
        /* An empty list: NumPy's baseline alone. NumPy refuses the two variables together. */
        {"NPY_ENABLE_CPU_FEATURES", {","}},
        {"NPY_DISABLE_CPU_FEATURES", {NULL}},
        /* The last three are OpenMP's. The limit also binds a num_threads clause. */
        {USERS_THREADS, {threads}},
        {"OMP_NUM_THREADS", {ONE_THREAD}},
        {"OMP_THREAD_LIMIT", {"1"}},
    };
    size_t ours = COUNT(variables) - (has_option(settings, "keep-openmp") ? 3 : 0);

    size_t theirs = 0, count = 0;
    while (environment && environment[theirs]) theirs++;
    char *held[theirs + ours + 1];
    for (size_t i = 0; i < theirs; i++) {
        size_t j = 0;
        while (j < ours && !value_of(environment[i], variables[j].name)) j++;
        if (j == ours) held[count++] = environment[i];
    }
    for (const struct variable *variable = variables; variable < variables + ours; variable++) {
        if (!variable->parts[0]) continue;
        size_t size = strlen(variable->name) + 2;
        for (size_t i = 0; i < COUNT(variable->parts); i++) size += strlen(variable->parts[i] ?: "");
        char *end = held[count++] = alloca(size);
        end = stpcpy(stpcpy(end, variable->name), "=");
        for (size_t i = 0; i < COUNT(variable->parts); i++) end = stpcpy(end, variable->parts[i] ?: "");
    }
    held[count] = NULL;
    return then(held, context);
}
