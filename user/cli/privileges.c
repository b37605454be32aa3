#include "cli/privileges.h"

#include "base/capabilities.h"
#include "base/error.h"
#include "cli/console.h"
#include "output/export.h"
#include "target/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/securebits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STEP_DOWN_SIGNAL SIGRTMAX

/* What each thread becomes. A late one reads it after our callers have returned. */
static struct {
    struct caller caller;
    ARRAY(gid_t) groups;
    uint64_t capabilities, for_writing;
} lesser;

/* The C library's calls would wait until every thread has answered, a closing one included. */
static int step_down(void)
{
    const struct caller *caller = &lesser.caller;

    if (caller->through_sudo) {
        /* So that the capabilities that are kept outlive the uid, and count for access(). */
        if (lesser.capabilities)
            prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP);
        if (syscall(SYS_setgroups, lesser.groups.count, lesser.groups.items) ||
            syscall(SYS_setresgid, caller->gid, caller->gid, caller->gid) ||
            syscall(SYS_setresuid, caller->uid, caller->uid, caller->uid))
            return -1;
        /* A change of ids sets this to whatever fs.suid_dumpable says. */
        prctl(PR_SET_DUMPABLE, 0);
    }
    return thread_keep_capabilities(lesser.capabilities) ?: prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

static void on_step_down_signal(int number)
{
    static const char complaint[] = "msleaks-bpf: a thread cannot give up its privileges\n";
    int saved_errno = errno;

    (void)number;
    if (thread_capabilities() & ~lesser.capabilities && step_down()) {
        __attribute__((unused)) ssize_t said = write(STDERR_FILENO, complaint, strlen(complaint));
        _exit(EXIT_FAILED);
    }
    errno = saved_errno;
}

void privileges_listen(void)
{
    sigset_t only;

    sigemptyset(&only);
    sigaddset(&only, STEP_DOWN_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
}

/* A thread in the kernel runs the handler before it runs anything else. */
static int tell_other_threads(void)
{
    struct sigaction action = {.sa_handler = on_step_down_signal, .sa_flags = SA_RESTART};
    pid_list threads = {0};
    int status = procfs_list_threads(getpid(), &threads);

    sigaction(STEP_DOWN_SIGNAL, &action, NULL);
    array_for_each (thread, &threads)
        if (*thread != getpid() && syscall(SYS_tgkill, getpid(), *thread, STEP_DOWN_SIGNAL) &&
            errno != ESRCH)
            status = fail("cannot make a thread give up its privileges: %m; raise ulimit -i");
    array_free(&threads);
    return status;
}

/* A folder that is missing is judged by the one in which it will be made. */
static bool is_closed(int directory_fd, const char *path)
{
    char copy[PATH_MAX];

    if (!faccessat(directory_fd, path, W_OK | X_OK, 0))
        return false;
    if (errno != ENOENT || !strcmp(path, "."))
        return errno == EACCES;
    snprintf(copy, sizeof(copy), "%s", path);
    return is_closed(directory_fd, dirname(copy));
}

struct trial {
    int directory_fd;
    const char *path;
};

static bool try_subfolder(struct trial *trial, const char *name)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", trial->path, name ?: ".");
    return !is_closed(trial->directory_fd, path);
}

static void *try_folders(void *argument)
{
    struct trial *trial = argument;

    if (step_down())
        return trial;
    bool is_open = try_subfolder(trial, "latest") && try_subfolder(trial, "compare");
    for (const struct export_format *format = export_formats; is_open && format->name; format++)
        is_open = try_subfolder(trial, format->subfolder);
    return is_open ? trial : NULL;
}

/* A thread steps down ahead of the rest, and tries. */
static bool can_write_unprivileged(int directory_fd, const char *path)
{
    struct trial trial = {directory_fd, path};
    void *is_open = &trial;
    pthread_t thread;

    if (!pthread_create(&thread, NULL, try_folders, &trial))
        pthread_join(thread, &is_open);
    return is_open;
}

static int choose_lesser(const struct user_context *user)
{
    lesser.caller = user->caller;
    array_for_each (group, &user->groups)
        if (array_push(&lesser.groups, *group))
            return -1;
    return 0;
}

static void keep_what_writing_needs(int directory_fd, const char *path, const char *name)
{
    if (!(thread_capabilities() & CAPABILITY(DAC_OVERRIDE)) ||
        can_write_unprivileged(directory_fd, path))
        return;
    lesser.capabilities = CAPABILITY(DAC_OVERRIDE);
    console_say("msleaks-bpf: keeping CAP_DAC_OVERRIDE, since uid %u may not write to all of %s",
                lesser.caller.uid, name);
}

static int step_down_or_fail(void)
{
    return step_down() ? fail("cannot give up root for uid %u: %m; unset SUDO_UID to stay root",
                              lesser.caller.uid)
                       : 0;
}

int privileges_end_after_tracing(const struct user_context *user, const struct folder *output)
{
    if (choose_lesser(user))
        return -1;
    keep_what_writing_needs(output->fd, ".", output->path);
    /* Our memory still has the targets' stacks, which the user's other processes must not see. */
    prctl(PR_SET_DUMPABLE, 0);
    return step_down_or_fail() ?: tell_other_threads();
}

static bool writes_files(const struct options *options)
{
    return options->command & (COMMAND_EXPORT | COMMAND_COMPARE) &&
           strcmp(options->output, OUTPUT_TO_STDOUT) != 0 &&
           (options->formats || !options->formats_given);
}

int privileges_keep_only_reading(const struct options *options)
{
    struct user_context user;

    if (!thread_capabilities())
        return 0;
    int status = user_context_load(&user) ?: choose_lesser(&user);
    user_context_free(&user);
    if (status)
        return -1;
    if (writes_files(options))
        keep_what_writing_needs(AT_FDCWD, options->output, options->output);
    lesser.for_writing = lesser.capabilities;
    /* Containers are given the second, and not the first. */
    lesser.capabilities |=
        thread_capabilities() & CAPABILITY(DAC_READ_SEARCH) ?: CAPABILITY(DAC_OVERRIDE);
    return step_down_or_fail();
}

void privileges_end_reading(void)
{
    thread_keep_capabilities(lesser.for_writing);
}
