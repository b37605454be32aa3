/* Threads that would notice being paused. */
#include "heap_job.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOUR_MS 3600000
#define WAITER_BLOCK 3333

enum {
    IN_EPOLL,
    IN_SIGTIMEDWAIT,
    IN_SLEEP,
    IN_POLL,
    IN_READ,
    IN_CONNECT,
    IN_SENDFILE,
    WAITERS
};

static pthread_barrier_t started;
static atomic_long woken, signals;
static int never_written[2];

/* The kernel does not start a call again on a socket that has a timeout. */
static int with_timeout(int socket)
{
    struct timeval hour = {HOUR_MS / 1000, 0};

    REQUIRE(!setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &hour, sizeof(hour)));
    return socket;
}

static void connect_until_backlog_is_full(void)
{
    struct sockaddr_un name = {AF_UNIX};
    socklen_t size = sizeof(name);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);

    /* The kernel chooses a name. */
    REQUIRE(!bind(listener, (void *)&name, sizeof(name.sun_family)) && !listen(listener, 0) &&
            !getsockname(listener, (void *)&name, &size));
    while (!connect(with_timeout(socket(AF_UNIX, SOCK_STREAM, 0)), (void *)&name, size))
        continue;
}

static void send_until_buffer_is_full(void)
{
    int ends[2], file = open("/proc/thread-self/exe", O_RDONLY);

    REQUIRE(file >= 0 && !socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    while (sendfile(with_timeout(ends[0]), file, &(off_t){0}, 1) > 0)
        continue;
}

static void wait_in(intptr_t way)
{
    struct epoll_event event;
    sigset_t unsent;
    char byte;

    sigemptyset(&unsent);
    sigaddset(&unsent, SIGRTMAX);
    if (way == IN_EPOLL)
        epoll_wait(epoll_create1(0), &event, 1, HOUR_MS);
    else if (way == IN_SIGTIMEDWAIT)
        sigtimedwait(&unsent, NULL, &(struct timespec){HOUR_MS / 1000, 0});
    else if (way == IN_SLEEP)
        nanosleep(&(struct timespec){HOUR_MS / 1000, 0}, NULL);
    else if (way == IN_POLL)
        poll(NULL, 0, HOUR_MS);
    else if (way == IN_CONNECT)
        connect_until_backlog_is_full();
    else if (way == IN_SENDFILE)
        send_until_buffer_is_full();
    else
        REQUIRE(read(never_written[0], &byte, 1) < 0);
}

/* Each has a block that only its stack or a register points to. */
static void *waiter(void *way)
{
    void *block = malloc(WAITER_BLOCK);

    pthread_barrier_wait(&started);
    wait_in((intptr_t)way);
    woken++;
    return block;
}

static void count_signal(int number)
{
    (void)number;
    signals++;
}

/* From now on, the main thread counts SIGRTMIN, which is queued and so never merged. */
long start_waiters(long unused)
{
    struct sigaction action = {.sa_handler = count_signal, .sa_flags = SA_RESTART};
    sigset_t counted;
    pthread_t thread;

    sigemptyset(&counted);
    sigaddset(&counted, SIGRTMIN);
    pthread_sigmask(SIG_BLOCK, &counted, NULL);
    REQUIRE(!pipe(never_written) && !sigaction(SIGRTMIN, &action, NULL));
    pthread_barrier_init(&started, NULL, WAITERS + 1);
    for (intptr_t way = 0; way < WAITERS; way++)
        REQUIRE(!pthread_create(&thread, NULL, waiter, (void *)way));
    pthread_barrier_wait(&started);
    pthread_sigmask(SIG_UNBLOCK, &counted, NULL);
    return unused;
}

long count_disturbances(long unused)
{
    return unused + woken;
}

long count_signals(long unused)
{
    return unused + signals;
}

static int wait_for_parents_exit(void *ends)
{
    char byte;

    close(((int *)ends)[1]);
    return (int)read(((int *)ends)[0], &byte, 1);
}

/* The parent of a vfork waits as it would in a driver: only SIGKILL ends that. */
static void *be_stuck(void *unused)
{
    static char stack[65536] __attribute__((aligned(16)));
    static int ends[2];

    REQUIRE(!pipe(ends));
    clone(wait_for_parents_exit, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, ends);
    return unused;
}

long get_stuck(long unused)
{
    pthread_t thread;

    return unused + pthread_create(&thread, NULL, be_stuck, NULL);
}

long end_main_thread(long unused)
{
    pthread_t thread;

    REQUIRE(!pthread_create(&thread, NULL, serve, NULL));
    pthread_exit(NULL);
    return unused;
}
