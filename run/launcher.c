/* reproblas-run: puts the hold in the environment, and becomes the program. README.md explains the parts. */

#include "hold/hold.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char USAGE[] =
    "Usage: reproblas-run [OPTION]... PROGRAM [ARGUMENT]...\n"
    "\n"
    "Runs a program and its children so that their results don't follow the CPU or the threads: with\n"
    "a fixed-order BLAS, one LAPACK, correctly rounded elementary functions, NumPy's baseline loops\n"
    "and one thread for OpenMP. It stops, with status 125, at what it can't hold.\n"
    "\n"
    "  --allow=NAME     leave as it is any library or program whose file name starts with NAME\n"
    "  --keep-going     warn where it would stop\n"
    "  --keep-openmp    leave OpenMP's threads alone\n"
    "  --report[=FILE]  list what is replaced, on standard error or at the end of FILE\n"
    "  --help, --version\n";

/* The loader skips a longer name in LD_AUDIT, and says nothing. */
enum { LONGEST_AUDITOR = 254 };

#define fail(...) (say(__VA_ARGS__), exit(STOPPED))

static char *joined(const char *first, const char *second, const char *third) {
    char *text;
    if (asprintf(&text, "%s%s%s", first, second, third) < 0) fail("out of memory");
    return text;
}

static const char *folder_of_libraries(void) {
    char *self = realpath("/proc/self/exe", NULL);
    if (!self) fail("can't find itself through /proc/self/exe: %s", strerror(errno));
    *strrchr(self, '/') = '\0';
    char *expected = joined(self, "/../lib/reproblas/run", ""), *folder = realpath(expected, NULL);
    if (!folder) fail("can't find its libraries in %s: %s", expected, strerror(errno));
    if (strpbrk(folder, ":$")) fail("the loader can't take a path with a colon or a dollar sign: move %s", folder);
    if (strlen(folder) + strlen("/" AUDITOR) > LONGEST_AUDITOR)
        fail("the loader can't take so long a path: move %s", folder);
    /* Without an auditor the loader would only warn. */
    if (!dlopen(joined(folder, "/", AUDITOR), RTLD_LAZY)) fail("%s", dlerror());
    return folder;
}

/* Children may change their folder, so they get the whole path. */
static const char *report_file(const char *path) {
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0) fail("can't write the report to %s: %s", path, strerror(errno));
    close(file);
    return *path == '/' ? path : joined(get_current_dir_name() ?: ".", "/", path);
}

static int become(char *const environment[], void *command) {
    char **arguments = command;
    execvpe(arguments[0], arguments, environment);
    int error = errno;
    say("%s: %s", arguments[0], strerror(error));
    return error == ENOENT ? 127 : 126;
}

int main(int count, char **arguments) {
    static const struct option OPTIONS[] = {
        {"allow", required_argument, NULL, 'a'}, {"keep-going", no_argument, NULL, 'g'},
        {"keep-openmp", no_argument, NULL, 'k'}, {"report", optional_argument, NULL, 'r'},
        {"help", no_argument, NULL, 'h'},        {"version", no_argument, NULL, 'v'},
        {NULL, 0, NULL, 0},
    };
    struct settings settings = settings_in(environ, (struct settings){NULL, "", ""});
    for (int option, index; (option = getopt_long(count, arguments, "+", OPTIONS, &index)) != -1;) {
        switch (option) {
        case 'a':
            if (!*file_name(optarg)) fail("--allow needs the name of a file, or its start");
            settings.options = joined(settings.options, "allow=", joined(file_name(optarg), "/", ""));
            break;
        case 'g':
        case 'k':
            settings.options = joined(settings.options, OPTIONS[index].name, "/");
            break;
        case 'r':
            settings.report = optarg ? report_file(optarg) : "-";
            break;
        case 'h':
            return fputs(USAGE, stdout) < 0;
        case 'v':
            return puts("reproblas-run " VERSION) < 0;
        default:
            fail("--help lists the options");
        }
    }
    if (optind == count) {
        fputs(USAGE, stderr);
        return STOPPED;
    }
    settings.folder = folder_of_libraries();
    if (!may_start(&settings, arguments[optind], true, "")) return STOPPED;
    report(&settings, has_option(&settings, "keep-openmp") ? "OpenMP: left alone" : "OpenMP: one thread");
    return with_hold(&settings, true, environ, become, arguments + optind);
}
