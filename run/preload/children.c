/* Each of libc's ways to start a program checks it, and gives it the hold whatever its environment.
 * libc's functions call each other directly, so every one needs its own wrapper. */

#include "preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WRAPPED(each) each(execve) each(execvpe) each(fexecve) each(execveat) each(posix_spawn) each(posix_spawnp) each(system) each(popen)

#define DECLARE(name) typeof(name) *name;
static struct { WRAPPED(DECLARE) } next;

/* Early, since a child of fork must not take the loader's lock. */
__attribute__((constructor)) static void find_next(void) {
#define FIND(name) next.name = dlsym(RTLD_NEXT, #name);
    WRAPPED(FIND)
}

#define NEXT(name) (next.name ?: (find_next(), next.name))

struct call {
    enum { EXEC, EXEC_FILE, EXEC_AT, SPAWN } kind;
    const char *program;
    char *const *arguments;
    bool searches;
    int file, flags;
    pid_t *child;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static int pass_on(char *const environment[], void *context) {
    const struct call *call = context;
    switch (call->kind) {
    case EXEC:
        return (call->searches ? NEXT(execvpe) : NEXT(execve))(call->program, call->arguments, environment);
    case EXEC_FILE:
        return NEXT(fexecve)(call->file, call->arguments, environment);
    case EXEC_AT:
        return NEXT(execveat)(call->file, call->program, call->arguments, environment, call->flags);
    default:
        return (call->searches ? NEXT(posix_spawnp) : NEXT(posix_spawn))(call->child, call->program, call->actions,
                                                                         call->attributes, call->arguments, environment);
    }
}

static bool may_start_at(const struct settings *settings, int file, const char *name) {
    char path[PATH_MAX], target[PATH_MAX];
    snprintf(path, sizeof path, "/proc/self/fd/%d%s%s", file, *name ? "/" : "", name);
    return may_start(settings, realpath(path, target) ?: path, false, "");
}

static bool may_make(const struct settings *settings, const struct call *call) {
    if (call->kind == EXEC_FILE || (call->kind == EXEC_AT && call->file != AT_FDCWD && *call->program != '/'))
        return may_start_at(settings, call->file, call->program);
    char folder[PATH_MAX] = "";
    if (call->actions && !folder_after(call->actions, folder))
        return may_go_on(settings, call->program, "is started in a folder that we can't find");
    return may_start(settings, call->program, call->searches, folder);
}

static int start(struct call call, char *const environment[]) {
    int error = errno;
    struct settings settings = settings_in(environment, *own_settings());
    if (!may_make(&settings, &call)) {
        if (call.kind == SPAWN) return EPERM;
        /* After an error, a caller that searches the PATH would go on to another program. */
        _exit(STOPPED);
    }
    errno = error;
    return with_hold(&settings, false, environment, pass_on, &call);
}

static int exec(const char *program, bool searches, char *const arguments[], char *const environment[]) {
    return start((struct call){EXEC, program, arguments, .searches = searches}, environment);
}

EXPORT int execve(const char *program, char *const arguments[], char *const environment[]) {
    return exec(program, false, arguments, environment);
}

EXPORT int execvpe(const char *program, char *const arguments[], char *const environment[]) {
    return exec(program, true, arguments, environment);
}

EXPORT int execv(const char *program, char *const arguments[]) { return exec(program, false, arguments, environ); }

EXPORT int execvp(const char *program, char *const arguments[]) { return exec(program, true, arguments, environ); }

EXPORT int fexecve(int file, char *const arguments[], char *const environment[]) {
    return start((struct call){EXEC_FILE, "", arguments, .file = file}, environment);
}

EXPORT int execveat(int file, const char *program, char *const arguments[], char *const environment[], int flags) {
    return start((struct call){EXEC_AT, program, arguments, .file = file, .flags = flags}, environment);
}

static int exec_list(const char *program, bool searches, bool has_environment, const char *first, va_list rest) {
    va_list counted;
    va_copy(counted, rest);
    size_t count = 1;
    while (va_arg(counted, char *)) count++;
    va_end(counted);
    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++) arguments[i] = va_arg(rest, char *);
    return exec(program, searches, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(name, searches, has_environment)                               \
    EXPORT int name(const char *program, const char *first, ...) {               \
        va_list rest;                                                            \
        va_start(rest, first);                                                   \
        int result = exec_list(program, searches, has_environment, first, rest); \
        va_end(rest);                                                            \
        return result;                                                           \
    }
EXEC_LIST(execl, false, false)
EXEC_LIST(execlp, true, false)
EXEC_LIST(execle, false, true)

#define POSIX_SPAWN(name, searches)                                                                                      \
    EXPORT int name(pid_t *child, const char *program, const posix_spawn_file_actions_t *actions,                  \
                    const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]) {     \
        return start((struct call){SPAWN, program, arguments, searches, 0, 0, child, actions, attributes}, environment); \
    }
POSIX_SPAWN(posix_spawn, false)
POSIX_SPAWN(posix_spawnp, true)

/* The shell gets our own environment, and checks what it starts. */
EXPORT int system(const char *command) {
    reproblas_run_restore();
    return NEXT(system)(command);
}

EXPORT FILE *popen(const char *command, const char *mode) {
    reproblas_run_restore();
    return NEXT(popen)(command, mode);
}
