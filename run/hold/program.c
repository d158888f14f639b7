/* Whether glibc's loader will start a program and heed our variables. */

#include "hold.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* As in the kernel. */
enum { MOST_INTERPRETERS = 5, FIRST_LINE = 256 };

static bool is_executable(const char *path, struct stat *status) {
    return stat(path, status) == 0 && S_ISREG(status->st_mode) && access(path, X_OK) == 0;
}

/* The loader ignores our variables in such a program. */
static bool gains_privileges(const char *path, const struct stat *status) {
    return (status->st_mode & S_ISUID ? status->st_uid : geteuid()) != getuid() ||
           (status->st_mode & S_ISGID ? status->st_gid : getegid()) != getgid() ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static bool is_glibc_loader(const char *path) { return starts_with(file_name(path), "ld-linux"); }

static const char *fault_of_elf(int file, const Elf64_Ehdr *header, const char *path) {
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != MACHINE) return "is for another architecture";
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment;
        char loader[FIRST_LINE] = "";
        if (pread(file, &segment, sizeof segment, header->e_phoff + i * sizeof segment) != sizeof segment) return NULL;
        if (segment.p_type != PT_INTERP) continue;
        if (pread(file, loader, sizeof loader - 1, segment.p_offset) <= 0) return NULL;
        return is_glibc_loader(loader) ? NULL : "does not use glibc's loader";
    }
    /* Python and ldd ask these two about libraries. */
    return is_glibc_loader(path) || starts_with(file_name(path), "ldconfig") ? NULL : "is linked statically";
}

static bool may_start_file(const struct settings *settings, const char *base, const char *name, int depth) {
    char path[strlen(base) + strlen(name) + 1];
    stpcpy(stpcpy(path, *name == '/' ? "" : base), name);
    struct stat status;
    /* Then exec fails, and its caller says why. */
    if (depth > MOST_INTERPRETERS || !is_executable(path, &status)) return true;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return may_go_on(settings, path, "can't be read, to see how it is linked");

    union {
        Elf64_Ehdr header;
        char text[FIRST_LINE + 1];
    } start = {.text = ""};
    const char *fault = NULL;
    if (read(file, start.text, FIRST_LINE) >= (ssize_t)sizeof start.header && starts_with(start.text, ELFMAG))
        fault = gains_privileges(path, &status) ? "gains privileges, with which the loader ignores us"
                                                : fault_of_elf(file, &start.header, path);
    close(file);
    if (starts_with(start.text, "#!")) {
        char *interpreter = start.text + 2 + strspn(start.text + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        return may_start_file(settings, base, interpreter, depth + 1);
    }
    return !fault || may_go_on(settings, path, fault);
}

bool may_start(const struct settings *settings, const char *program, bool searches, const char *base) {
    /* After a change of root or of user they may be out of reach, and the loader would only warn. */
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" AUDITOR, settings->folder);
    if (access(path, R_OK) != 0) {
        char cause[strlen(path) + 32];
        snprintf(cause, sizeof cause, "would not find %s", path);
        return may_go_on(settings, program, cause);
    }
    if (!searches || strchr(program, '/')) return may_start_file(settings, base, program, 0);

    for (const char *folder = getenv("PATH") ?: "/bin:/usr/bin";; folder++) {
        int length = (int)strcspn(folder, ":");
        struct stat status;
        snprintf(path, sizeof path, "%s%.*s%s%s", *folder == '/' ? "" : base, length, folder, length ? "/" : "", program);
        if (is_executable(path, &status)) return may_start_file(settings, base, path + (*folder == '/' ? 0 : strlen(base)), 0);
        folder += length;
        if (!*folder) return true;
    }
}
