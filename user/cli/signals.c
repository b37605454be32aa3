#include "cli/signals.h"

#include "base/capabilities.h"
#include "base/error.h"
#include "target/procfs.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* timeout(1) signals its child and then its whole group. That is one request. */
static const struct timespec same_request = {.tv_nsec = 100 * NS_PER_MS};

/* A queue from the signals' thread to the main one. */
static struct {
    uint64_t times[1024];
    atomic_uint added, taken;
} markers;

static atomic_bool stop_requested;
static _Atomic uint64_t snapshot_asked_at;
static sigset_t handled;
static pid_t command_pid;
static int witness_socket = -1;

static bool take_pending(int number, const struct timespec *wait)
{
    sigset_t only;

    sigemptyset(&only);
    sigaddset(&only, number);
    return sigtimedwait(&only, NULL, wait) == number;
}

/*
 * A signal does not say whether it was sent to us alone or to our process group, where the command
 * is. This second member of the group tells: it gets only the latter. It also passes the signal on,
 * as we may have given up the right to.
 */
static _Noreturn void be_witness(int socket)
{
    prctl(PR_SET_NAME, "signal-witness"); /* so that `pkill msleaks-bpf` is not a group's signal */
    thread_keep_capabilities(CAPABILITY(KILL));
    for (char number; read(socket, &number, 1) == 1;) {
        char received = (char)take_pending(number, &same_request);

        if (!received || getpgid(command_pid) != getpgrp())
            kill(command_pid, number);
        send(socket, &received, 1, MSG_NOSIGNAL);
    }
    _exit(0);
}

static int start_witness(void)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return fail("cannot make a socket: %m");
    pid_t witness = fork();
    if (witness < 0)
        return fail("cannot start a process: %m; raise ulimit -u");
    close(ends[witness == 0]);
    if (witness == 0)
        be_witness(ends[0]);
    witness_socket = ends[1];
    return 0;
}

static void pass_on(int number)
{
    char question = (char)number, group_received = 0;

    if (send(witness_socket, &question, 1, MSG_NOSIGNAL) != 1 ||
        recv(witness_socket, &group_received, 1, 0) != 1)
        kill(command_pid, number);
    if (group_received)
        take_pending(number, &(struct timespec){0});
}

static void add_marker(void)
{
    if (markers.added - markers.taken == COUNT_OF(markers.times))
        return;
    markers.times[markers.added % COUNT_OF(markers.times)] = monotonic_ns();
    markers.added++;
}

bool signals_take_marker(uint64_t until, uint64_t *time)
{
    if (markers.taken == markers.added)
        return false;
    *time = markers.times[markers.taken % COUNT_OF(markers.times)];
    if (*time > until)
        return false;
    markers.taken++;
    return true;
}

bool signals_take_snapshot(uint64_t until)
{
    uint64_t asked_at = snapshot_asked_at;

    return asked_at && asked_at <= until &&
           atomic_compare_exchange_strong(&snapshot_asked_at, &asked_at, 0);
}

/*
 * The C library blocks every signal while it starts a thread or a child. That is no wish for this
 * one, and it shows in SIGSEGV, which nobody waits for.
 */
static bool expects(const struct signal_sets *sets, int number)
{
    bool blocks_all = sets->blocked >> (SIGSEGV - 1) & 1;

    return (sets->caught | (blocks_all ? 0 : sets->blocked)) >> (number - 1) & 1;
}

/* A scheduler sends it to ask for a checkpoint. It would kill a command that does not expect it. */
static void offer_sigusr2(void)
{
    struct signal_sets sets;

    if (command_pid && procfs_signals(command_pid, &sets) && expects(&sets, SIGUSR2))
        pass_on(SIGUSR2);
}

static void *wait_for_signals(void *unused)
{
    uint64_t first_at = 0;

    for (int number; !sigwait(&handled, &number);) {
        if (number == SIGUSR1) {
            add_marker();
            continue;
        }
        if (number == SIGUSR2)
            offer_sigusr2();
        if (number == SIGUSR2 || number == SIGRTMIN) {
            snapshot_asked_at = monotonic_ns();
            continue;
        }
        if (command_pid) {
            pass_on(number);
            if (number == SIGQUIT)
                continue;
        } else if (first_at && monotonic_ns() - first_at > NS_PER_SECOND) {
            /* Asked again, during a long export. The capture is on disk. */
            _exit(128 + number);
        }
        if (!first_at)
            first_at = monotonic_ns();
        stop_requested = true;
    }
    return unused;
}

int signals_start(pid_t command)
{
    struct sigaction hang_up;
    pthread_t thread;

    sigemptyset(&handled);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGTERM);
    sigaddset(&handled, SIGUSR1);
    sigaddset(&handled, SIGUSR2);
    sigaddset(&handled, SIGRTMIN);
    if (!sigaction(SIGHUP, NULL, &hang_up) && hang_up.sa_handler != SIG_IGN) /* nohup */
        sigaddset(&handled, SIGHUP);
    if (command) /* it is the command's business */
        sigaddset(&handled, SIGQUIT);
    pthread_sigmask(SIG_BLOCK, &handled, NULL);
    /* A closed pipe or a limit on file size is an error to report, not a reason to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    command_pid = command;
    if (command && start_witness())
        return -1;
    errno = pthread_create(&thread, NULL, wait_for_signals, NULL);
    return errno ? fail("cannot start a thread: %m; raise ulimit -u") : pthread_detach(thread);
}

bool signals_ask_to_stop(void)
{
    return stop_requested;
}
