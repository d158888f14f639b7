/* Usage: start WAY PROGRAM. Starts the program in that way, with an empty environment. */

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words) {
    char *program = words[count - 1], *arguments[] = {program, NULL}, *none[] = {NULL}, line[256];
    int status = -1;
    pid_t child;
    clearenv();
#define WAY(name) if (strcmp(words[1], #name) == 0)
    WAY(execl) execl(program, program, NULL);
    WAY(execlp) execlp(program, program, NULL);
    WAY(execle) execle(program, program, NULL, none);
    WAY(execv) execv(program, arguments);
    WAY(execvp) execvp(program, arguments);
    WAY(execve) execve(program, arguments, none);
    WAY(execvpe) execvpe(program, arguments, none);
    WAY(fexecve) fexecve(open(program, O_RDONLY), arguments, none);
    WAY(execveat) execveat(open("/", O_PATH), program + 1, arguments, none, 0);
    WAY(posix_spawn) if (!posix_spawn(&child, program, NULL, NULL, arguments, none)) wait(&status);
    WAY(posix_spawnp) if (!posix_spawnp(&child, program, NULL, NULL, arguments, none)) wait(&status);
    WAY(vfork) {
        if (vfork() == 0) execv(program, arguments), _exit(1);
        wait(&status);
    }
    setenv("program", program, 1);
    WAY(system) status = system("\"$program\"");
    WAY(popen) {
        FILE *output = popen("\"$program\"", "r");
        while (fgets(line, sizeof line, output)) fputs(line, stdout);
        status = pclose(output);
    }
    return status != 0;
}
