/* Usage: move WAY FOLDER PROGRAM. Spawns the program, with file actions that first move to the folder. */

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words) {
    char *folder = words[2], *arguments[] = {words[count - 1], NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
#define WAY(name) if (strcmp(words[1], #name) == 0)
    WAY(chdir) posix_spawn_file_actions_addchdir_np(&actions, folder);
    WAY(fchdir) posix_spawn_file_actions_addfchdir_np(&actions, open(folder, O_RDONLY));
    WAY(chain) {
        posix_spawn_file_actions_addchdir_np(&actions, folder);
        posix_spawn_file_actions_addopen(&actions, 20, ".", O_RDONLY, 0);
        posix_spawn_file_actions_addchdir_np(&actions, "/");
        posix_spawn_file_actions_adddup2(&actions, 20, 21);
        posix_spawn_file_actions_addclose(&actions, 20);
        posix_spawn_file_actions_addfchdir_np(&actions, 21);
        posix_spawn_file_actions_addclosefrom_np(&actions, 3);
    }
    int status = -1;
    pid_t child;
    if (!posix_spawnp(&child, *arguments, &actions, NULL, arguments, environ)) wait(&status);
    return status != 0;
}
