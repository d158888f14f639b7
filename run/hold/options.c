/* The user's options, and what we tell the user. */

#include "hold.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *next_word(const char *word) {
    const char *end = strchrnul(word, '/');
    return *end ? end + 1 : end;
}

bool has_option(const struct settings *settings, const char *wanted) {
    for (const char *word = settings->options; *word; word = next_word(word))
        if (starts_with(word, wanted) && word[strlen(wanted)] == '/') return true;
    return false;
}

bool is_allowed(const struct settings *settings, const char *path) {
    for (const char *word = settings->options; *word; word = next_word(word)) {
        if (!starts_with(word, "allow=")) continue;
        const char *name = word + strlen("allow=");
        if (strncmp(file_name(path), name, strcspn(name, "/")) == 0) return true;
    }
    return false;
}

/* In one write, so that the lines of several processes don't mix. */
static void write_line(int file, const char *label, const char *format, va_list arguments) {
    char line[2048];
    size_t length = stpcpy(stpcpy(line, "reproblas-run: "), label) - line;
    vsnprintf(line + length, sizeof line - length, format, arguments);
    length = strlen(line);
    line[length++] = '\n';
    while (write(file, line, length) < 0 && errno == EINTR) continue;
}

#define WRITE_LINE(file, label)                     \
    do {                                            \
        va_list arguments;                          \
        va_start(arguments, format);                \
        write_line(file, label, format, arguments); \
        va_end(arguments);                          \
    } while (0)

void say(const char *format, ...) { WRITE_LINE(STDERR_FILENO, ""); }

void warn_user(const char *format, ...) { WRITE_LINE(STDERR_FILENO, "warning: "); }

static struct stat first_stderr;

__attribute__((constructor)) static void note_stderr(void) { fstat(STDERR_FILENO, &first_stderr); }

/* The descriptor that has the standard error with which the process began, or -1. */
static int find_first_stderr(void) {
    struct stat status;
    for (int file = STDERR_FILENO; file < 1024; file++)
        if (fstat(file, &status) == 0 && status.st_dev == first_stderr.st_dev && status.st_ino == first_stderr.st_ino)
            return file;
    return -1;
}

/* pytest and Jupyter capture the standard error, and once stopped can't pass it on. They keep a copy
 * of the first, so the line goes there too. */
void say_why_stopped(const char *format, ...) {
    int first = find_first_stderr();
    if (first > STDERR_FILENO) WRITE_LINE(first, "stopped: ");
    WRITE_LINE(STDERR_FILENO, "stopped: ");
}

void report(const struct settings *settings, const char *format, ...) {
    if (!*settings->report) return;
    bool is_file = strcmp(settings->report, "-") != 0;
    int file = is_file ? open(settings->report, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    WRITE_LINE(file < 0 ? STDERR_FILENO : file, "");
    if (file >= 0) close(file);
}

bool may_go_on(const struct settings *settings, const char *path, const char *cause) {
    if (is_allowed(settings, path)) {
        report(settings, "%s: allowed, though it %s", path, cause);
        return true;
    }
    if (has_option(settings, "keep-going")) {
        warn_user("%s %s, so results may vary", path, cause);
        return true;
    }
    say_why_stopped("%s %s, so results may vary. To go on with it as it is, pass --allow=%s", path, cause,
                    file_name(path));
    return false;
}
