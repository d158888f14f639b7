/* Where a child of posix_spawn will be when it starts its program, after the file actions that move it. */

#include "preload.h"

#include <fcntl.h>
#include <stdio.h>

/* glibc has no call that reads the actions. This is their layout since 2.29, which the tests check. */
struct __spawn_action {
    enum { CLOSE, DUP2, OPEN, CHDIR, FCHDIR, CLOSEFROM, TCSETPGRP } kind;
    union {
        struct { int file, copy; } dup2;
        struct { int file; const char *path; int flags; mode_t mode; } open;
        const char *chdir;
        int fchdir;
    };
};

/* A path to what `file`, or AT_FDCWD, will be after the first `count` actions. */
static bool trace(const struct __spawn_action *actions, int count, int file, char folder[static PATH_MAX]) {
    while (count--) {
        const struct __spawn_action *action = actions + count;
        if (action->kind > TCSETPGRP) return false;
        if (action->kind == DUP2 && action->dup2.copy == file) file = action->dup2.file;
        if (action->kind == FCHDIR && file == AT_FDCWD) file = action->fchdir;
        const char *path = action->kind == CHDIR && file == AT_FDCWD           ? action->chdir
                           : action->kind == OPEN && action->open.file == file ? action->open.path
                                                                               : NULL;
        if (!path) continue;
        *folder = '\0';
        if (*path != '/' && !trace(actions, count, AT_FDCWD, folder)) return false;
        size_t length = strlen(folder);
        return length + snprintf(folder + length, PATH_MAX - length, "%s/", path) < PATH_MAX;
    }
    *folder = '\0';
    if (file != AT_FDCWD) snprintf(folder, PATH_MAX, "/proc/self/fd/%d/", file);
    return true;
}

bool folder_after(const posix_spawn_file_actions_t *actions, char folder[static PATH_MAX]) {
    return trace(actions->__actions, actions->__used, AT_FDCWD, folder);
}
