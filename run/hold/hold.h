/* What the launcher and its libraries share: the options, the environment that carries the hold to
 * each child, and the check that a program can be held.
 *
 * All of it may run in a child of vfork, so nothing here allocates or takes a lock. */

#ifndef HOLD_H
#define HOLD_H

#include <elf.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>

#if defined __x86_64__
#define MACHINE EM_X86_64
#elif defined __aarch64__
#define MACHINE EM_AARCH64
#else
#error "reproblas-run is for x86-64 and AArch64"
#endif

#define EXPORT __attribute__((visibility("default")))
#define COUNT(array) (sizeof(array) / sizeof *(array))

/* The auditor finds any library whose name starts so in its own folder. */
#define OURS "libreproblas-run"
#define AUDITOR OURS "-audit.so"
#define PRELOAD OURS ".so"
#define CORE OURS "-core.so"

#define OPTIONS_VARIABLE "REPROBLAS_RUN"
#define REPORT_VARIABLE "REPROBLAS_RUN_REPORT"

/* The exit status when we stop a program, as that of `env` when it fails itself. */
enum { STOPPED = 125 };

struct settings {
    /* That of our libraries. */
    const char *folder;
    /* Words that each end in a slash, which no file name has: "keep-going/allow=libfftw3/". */
    const char *options;
    /* A path, "-" for standard error, or "" for no report. */
    const char *report;
};

static inline bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static inline const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* options.c */

bool has_option(const struct settings *settings, const char *word);
bool is_allowed(const struct settings *settings, const char *path);
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void warn_user(const char *format, ...) __attribute__((format(printf, 1, 2)));
void say_why_stopped(const char *format, ...) __attribute__((format(printf, 1, 2)));
void report(const struct settings *settings, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Tells the user what we can't hold and why, and returns whether the options let it go on. */
bool may_go_on(const struct settings *settings, const char *path, const char *cause);

/* environment.c */

/* The settings for a child: those in its environment, from a launcher inside a launcher, or else `own`. */
struct settings settings_in(char *const environment[], struct settings own);
/* Calls `then` with a copy of `environment` that has the hold. An auditor that is already there stays,
 * unless this is the launcher. */
int with_hold(const struct settings *settings, bool is_launcher, char *const environment[],
              int (*then)(char *const held[], void *context), void *context);

/* program.c */

/* Whether to start `program`, which is looked for in the PATH if `searches`. It says why not.
 * A relative path gets `base` before it, for a child that will have changed its folder. */
bool may_start(const struct settings *settings, const char *program, bool searches, const char *base);

#endif
