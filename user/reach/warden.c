#include "reach/warden.h"

#include "base/error.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Room for the registers of thousands of threads, so that neither side waits for the other. */
#define SOCKET_BUFFER (32 << 20)

static _Noreturn void be_warden(int socket)
{
    sigset_t all;

    /* What is sent to our group or terminal, Ctrl-Z above all, must not leave a target waiting. */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    setsid();
    prctl(PR_SET_NAME, "msleaks-warden");
    warden_serve(socket);
    _exit(0);
}

int warden_start(struct warden *warden)
{
    int ends[2], size = SOCKET_BUFFER;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return fail("cannot make a socket: %m");
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        setsockopt(ends[i], SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof(size));
    pid_t pid = fork();
    if (pid < 0) {
        fail("cannot start a process: %m; raise ulimit -u");
        close(ends[0]);
        close(ends[1]);
        return -1;
    }
    close(ends[pid != 0]);
    if (pid == 0)
        be_warden(ends[1]);
    *warden = (struct warden){pid, ends[0]};
    return 0;
}

void warden_stop(struct warden *warden)
{
    if (!warden->pid)
        return;
    shutdown(warden->socket, SHUT_RDWR);
    close(warden->socket);
    TEMP_FAILURE_RETRY(waitpid(warden->pid, NULL, 0));
    warden->pid = 0;
}

static int fail_as_gone(void)
{
    return fail("msleaks-warden, which pauses targets for --reachability, has been killed");
}

int warden_ask(const struct warden *warden, enum warden_order order, pid_t pid)
{
    struct warden_request request = {order, pid};

    return send(warden->socket, &request, sizeof(request), MSG_NOSIGNAL) < 0 ? fail_as_gone() : 0;
}

int warden_hear(const struct warden *warden, struct warden_report *report)
{
    ssize_t size = recv(warden->socket, report, sizeof(*report), MSG_DONTWAIT);

    if (size < 0 && errno == EAGAIN)
        return 0;
    return size == sizeof(*report) ? 1 : fail_as_gone();
}
