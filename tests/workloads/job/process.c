/* Commands about the process: its workers, its signals, its sandbox and its end. */
#include "job.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKER_LIFE_US 20000

/* System calls that Linux 5.10 has. Those that newer kernels make for probes lie in the gap. */
#define LAST_OLD_SYSCALL 334
#define FIRST_COMMON_SYSCALL 424
#define LAST_COMMON_SYSCALL 440

static volatile sig_atomic_t signal_counts[NSIG];

static long wait_for(pid_t worker)
{
    int status = -1;

    CHECK(worker < 0 || waitpid(worker, &status, 0) != worker);
    CHECK(status);
    return worker;
}

OWN_FRAME __attribute__((noreturn)) static void short_lived_worker(unsigned long size)
{
    reply(KEEP(size));
    usleep(WORKER_LIFE_US);
    _exit(EXIT_SUCCESS);
}

/* fork-worker SIZE: the worker's reply comes first. */
OWN_FRAME static long fork_worker(const struct arguments *size)
{
    pid_t worker = fork();

    if (worker == 0)
        short_lived_worker(size->first);
    return wait_for(worker);
}

__attribute__((noreturn)) static void become_job(const char *command)
{
    char program[4096] = "";

    CHECK(readlink("/proc/self/exe", program, sizeof(program) - 1) < 0);
    execl(program, program, *command ? command : NULL, NULL);
    _exit(EXIT_FAILURE);
}

/* exec-worker COMMAND: the worker's reply comes first. */
static long exec_worker(const struct arguments *command)
{
    pid_t worker = fork();

    if (worker == 0)
        become_job(command->text);
    return wait_for(worker);
}

/* The new program replies, as it becomes ready. */
static long exec_self(UNUSED const struct arguments *arguments)
{
    become_job("");
}

static void count_signal(int number)
{
    static const char line[] = "{\"signalled\": true}\n";

    signal_counts[number]++;
    if (write(STDOUT_FILENO, line, sizeof(line) - 1) < 0)
        _exit(EXIT_FAILURE);
}

/* From now on, SIGINT and SIGTERM are counted and announced on stdout. */
static long catch_signals(UNUSED const struct arguments *arguments)
{
    struct sigaction action = {.sa_handler = count_signal, .sa_flags = SA_RESTART};

    CHECK(sigaction(SIGINT, &action, NULL));
    CHECK(sigaction(SIGTERM, &action, NULL));
    return 0;
}

static long signal_count(const struct arguments *number)
{
    return number->first < NSIG ? signal_counts[number->first] : 0;
}

/* Like a container's filter that is older than the kernel: an unknown system call is fatal. */
static long enter_sandbox(UNUSED const struct arguments *arguments)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, LAST_OLD_SYSCALL, 0, 2),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_COMMON_SYSCALL, 0, 2),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, LAST_COMMON_SYSCALL, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog program = {.len = sizeof(filter) / sizeof(filter[0]), .filter = filter};

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
    return 0;
}

static long exit_with(const struct arguments *status)
{
    exit((int)status->first);
}

const struct command process_commands[] = {
    {"fork-worker", fork_worker},
    {"exec-worker", exec_worker},
    {"exec", exec_self},
    {"catch-signals", catch_signals},
    {"signal-count", signal_count},
    {"sandbox", enter_sandbox},
    {"exit", exit_with},
    {0},
};
