#include "target/launch.h"

#include "base/error.h"
#include "base/text.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_executable(const char *path)
{
    struct stat status;

    return !stat(path, &status) && S_ISREG(status.st_mode) && status.st_mode & 0111;
}

/* execvp would do this, but the program's libraries must be found before it runs. */
static int find_program(struct launch *launch, const char *name, const char *search_path)
{
    char folder[PATH_MAX / 2];

    if (strchr(name, '/')) {
        snprintf(launch->program, sizeof(launch->program), "%s", name);
        return is_executable(name)
                   ? 0
                   : fail("cannot run %s: no such executable file; check its path and mode", name);
    }
    while (text_next_item(&search_path, ":", folder, sizeof(folder))) {
        snprintf(launch->program, sizeof(launch->program), "%s/%s", *folder ? folder : ".", name);
        if (is_executable(launch->program))
            return 0;
    }
    return fail("cannot run %s: command not found in PATH; give its path", name);
}

static _Noreturn void run_when_released(const struct launch *launch, char *const *arguments,
                                        const struct user_context *user)
{
    char go;

    if (read(launch->socket, &go, 1) != 1)
        _exit(0);
    if (!user_context_become(user))
        execvpe(launch->program, arguments, user->environment.items);
    send(launch->socket, &errno, sizeof(errno), MSG_NOSIGNAL);
    _exit(0);
}

int launch_prepare(struct launch *launch, char *const *arguments, const struct user_context *user)
{
    const char *search_path = user_context_variable(user, "PATH");
    int ends[2];

    *launch = (struct launch){.socket = -1};
    if (find_program(launch, arguments[0], search_path ? search_path : "/bin:/usr/bin"))
        return -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return fail("cannot start %s: %m", arguments[0]);
    pid_t pid = fork();
    if (pid < 0) {
        fail("cannot start %s: %m; raise the limit on processes (ulimit -u)", arguments[0]);
        close(ends[0]);
        close(ends[1]);
        return -1;
    }
    launch->socket = ends[pid == 0];
    close(ends[pid != 0]);
    if (pid == 0)
        run_when_released(launch, arguments, user);
    launch->pid = pid;
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, the status would be thrown away */
    return 0;
}

int launch_release(struct launch *launch)
{
    int exec_errno = 0;

    /* A successful exec closes the other end. */
    send(launch->socket, "", 1, MSG_NOSIGNAL);
    TEMP_FAILURE_RETRY(recv(launch->socket, &exec_errno, sizeof(exec_errno), MSG_WAITALL));
    close(launch->socket);
    launch->socket = -1;
    errno = exec_errno;
    return exec_errno ? fail("cannot run %s: %m; check that it runs by itself", launch->program)
                      : 0;
}

int launch_wait(struct launch *launch)
{
    siginfo_t end = {0};

    if (launch->socket >= 0)
        shutdown(launch->socket, SHUT_RDWR);
    /* It stays a zombie, so that a late signal for it cannot reach a reused pid. */
    TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)launch->pid, &end, WEXITED | WNOWAIT));
    return end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
}
