/* The user's options, and what we tell the user. */

#include "hold.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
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
static void write_line(int file, const char *format, va_list arguments) {
    char line[2048] = "reproblas-run: ";
    size_t length = strlen(line);
    vsnprintf(line + length, sizeof line - length, format, arguments);
    length = strlen(line);
    line[length++] = '\n';
    while (write(file, line, length) < 0 && errno == EINTR) continue;
}

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(STDERR_FILENO, format, arguments);
    va_end(arguments);
}

void report(const struct settings *settings, const char *format, ...) {
    if (!*settings->report) return;
    bool is_file = strcmp(settings->report, "-") != 0;
    int file = is_file ? open(settings->report, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    va_list arguments;
    va_start(arguments, format);
    write_line(file < 0 ? STDERR_FILENO : file, format, arguments);
    va_end(arguments);
    if (file >= 0) close(file);
}

bool may_go_on(const struct settings *settings, const char *path, const char *cause) {
    if (is_allowed(settings, path)) {
        report(settings, "%s: allowed, though it %s", path, cause);
        return true;
    }
    if (has_option(settings, "keep-going")) {
        say("warning: %s %s, so results may vary", path, cause);
        return true;
    }
    say("stopped: %s %s, so results may vary. To go on with it as it is, pass --allow=%s", path, cause,
        file_name(path));
    return false;
}
