#include "record/return_trial.h"

#include "base/error.h"
#include "record/uprobe.h"
#include "target/module.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static __attribute__((noinline)) void probed_function(void)
{
    __asm__ volatile("");
}

static void leave_unharmed(int signal_number)
{
    (void)signal_number;
    _exit(1);
}

static _Noreturn void be_sandboxed_child(int socket)
{
    struct sock_filter only_exit[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
    };
    struct sock_fprog filter = {COUNT_OF(only_exit), only_exit};
    void (*volatile call)(void) = probed_function;
    char go;

    if (read(socket, &go, 1) != 1)
        _exit(1);
    /* Handled, so that a failed trial leaves no core dump or crash report. */
    signal(SIGSYS, leave_unharmed);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    /* EINVAL means a kernel without seccomp, where no process can have a filter. */
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) && errno != EINVAL)
        _exit(1);
    call();
    syscall(SYS_exit_group, 0);
    __builtin_unreachable();
}

/* It is in the program, or in libmsleaks. */
static int find_function(void *context, const struct code_region *region)
{
    struct uprobe_request *request = context;
    uint64_t address = (uintptr_t)probed_function;

    if (address < region->start || address >= region->end)
        return 0;
    request->offset = address - region->start + region->offset;
    request->file_fd = module_open_own(region);
    return 1;
}

static int probe_child(pid_t child)
{
    struct uprobe_request request = {.on_return = true, .thread = child, .program_fd = -1};

    if (!procfs_each_code_region(getpid(), find_function, &request) || request.file_fd < 0)
        return fail("cannot find this program in /proc; mount /proc");
    int fd = uprobe_open(&request);
    close(request.file_fd);
    return fd;
}

int return_trial_run(struct return_trial *trial)
{
    int ends[2], status = -1;
    uint64_t hits = 0;

    *trial = (struct return_trial){.probe_fd = -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return fail("cannot make a socket: %m");
    /* A fork without SIGCHLD, which a program that uses libmsleaks must not get or reap. */
    pid_t child = (pid_t)syscall(SYS_clone, 0L, NULL, NULL, NULL, NULL);
    if (child == 0) {
        close(ends[0]);
        be_sandboxed_child(ends[1]);
    }
    trial->probe_fd =
        child < 0 ? fail("cannot start a process: %m; raise ulimit -u") : probe_child(child);
    if (trial->probe_fd >= 0)
        send(ends[0], "", 1, MSG_NOSIGNAL);
    close(ends[0]);
    close(ends[1]);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL));
    if (trial->probe_fd < 0)
        return -1;
    trial->safe = status == 0 && read(trial->probe_fd, &hits, sizeof(hits)) > 0 && hits == 1;
    return 0;
}
