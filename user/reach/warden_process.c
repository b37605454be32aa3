/* The warden's process. When memory runs out it exits, which lets every target go. */
#include "base/map.h"
#include "reach/interruption.h"
#include "reach/warden.h"
#include "target/procfs.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A thread in an uninterruptible wait cannot stop. The others wait this long for it. */
#define LONGEST_WAIT_NS (3 * NS_PER_SECOND)
/* The tracer may be stopped, frozen, or writing to a pipe that nobody reads. */
#define LONGEST_SILENCE_NS (10 * NS_PER_SECOND)
#define SEIZE_OPTIONS (PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)

struct ward {
    pid_t pid;
    enum {
        WATCHED,
        PAUSING,
        HELD
    } state;
    bool is_ending;
    uint64_t since;
    struct map threads;      /* struct ward_thread, by id */
    register_list registers; /* of those that are held, or that its exit has ended */
};

struct ward_thread {
    bool held;
    struct interruption interruption;
};

static int tracer_socket;
static uint64_t tracer_heard_at;
static struct map wards; /* by pid */

static void *ensure(struct map *map, pid_t key)
{
    void *value = map_ensure(map, (uint64_t)key);

    if (!value)
        _exit(1);
    return value;
}

static void report(struct warden_report news)
{
    send(tracer_socket, &news, sizeof(news), MSG_NOSIGNAL);
}

static bool is_ours(pid_t tid)
{
    siginfo_t info;

    return !waitid(P_PID, (id_t)tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL);
}

/* Threads that are running are let go at their next stop. */
static void release(struct ward *ward)
{
    struct ward_thread *thread;

    map_for_each (thread, &ward->threads) {
        pid_t tid = (pid_t)map_key_of(thread);

        if (!thread->held)
            continue;
        interruption_redo_if_due(&thread->interruption, ward->pid, tid);
        ptrace(PTRACE_DETACH, tid, NULL, NULL);
    }
    map_clear(&ward->threads);
    array_free(&ward->registers);
    map_remove(&wards, (uint64_t)ward->pid);
}

static void refuse(struct ward *ward, int error)
{
    report((struct warden_report){WARDEN_REFUSED, ward->pid, error});
    release(ward);
}

/* Gives an errno. A thread that is not yet seized can start another, so it goes on until none has.
 */
static int seize_threads(struct ward *ward)
{
    pid_list tids = {0};
    int error = 0;

    for (size_t known = SIZE_MAX; !error && known != ward->threads.count; tids.count = 0) {
        known = ward->threads.count;
        if (procfs_list_threads(ward->pid, &tids))
            _exit(1);
        array_for_each (tid, &tids) {
            if (is_ours(*tid) || !ptrace(PTRACE_SEIZE, *tid, NULL, SEIZE_OPTIONS))
                ensure(&ward->threads, *tid);
            else if (errno != ESRCH && !procfs_is_exiting(*tid))
                error = EPERM;
        }
    }
    array_free(&tids);
    return error ?: ward->threads.count ? 0 : ESRCH;
}

static void watch(pid_t pid)
{
    struct ward *ward = ensure(&wards, pid);
    int error = 0;

    if (!ward->pid) {
        *ward = (struct ward){pid, .threads = MAP_OF(struct ward_thread)};
        error = seize_threads(ward);
    }
    report((struct warden_report){error ? WARDEN_UNWATCHABLE : WARDEN_WATCHING, pid, error});
    if (error)
        release(ward);
}

static void obey(const struct warden_request *request)
{
    struct ward *ward = map_find(&wards, (uint64_t)request->pid);
    struct ward_thread *thread;

    tracer_heard_at = monotonic_ns();
    if (request->order == WARDEN_KEEP)
        return;
    if (request->order == WARDEN_WATCH) {
        watch(request->pid);
    } else if (request->order == WARDEN_RELEASE) {
        if (ward)
            release(ward);
    } else if (!ward) {
        report((struct warden_report){WARDEN_REFUSED, request->pid, ESRCH});
    } else if (ward->state == WATCHED) {
        ward->state = PAUSING;
        ward->since = monotonic_ns();
        map_for_each (thread, &ward->threads)
            ptrace(PTRACE_INTERRUPT, (pid_t)map_key_of(thread), NULL, NULL);
    }
}

static void report_if_settled(struct ward *ward)
{
    struct ward_thread *thread;
    pid_t alive = 0;

    if (!ward->threads.count) {
        refuse(ward, ESRCH);
        return;
    }
    if (ward->state != PAUSING)
        return;
    map_for_each (thread, &ward->threads) {
        if (!thread->held)
            return;
        alive = (pid_t)map_key_of(thread);
    }
    ward->state = HELD;
    array_for_each (registers, &ward->registers)
        report((struct warden_report){WARDEN_THREAD, ward->pid, .thread = *registers});
    report(
        (struct warden_report){WARDEN_HELD, ward->pid, .since = ward->since, .thread.tid = alive});
}

static void keep_registers(struct ward *ward, const struct thread_registers *registers)
{
    if (array_push(&ward->registers, *registers))
        _exit(1);
}

static void hold(struct ward *ward, pid_t tid, struct ward_thread *thread)
{
    struct thread_registers registers;
    siginfo_t info;

    /* If it was killed just now, its next stop must not be the one that is taken. */
    if (!stopped_thread_read(tid, &registers))
        return;
    waitid(P_PID, (id_t)tid, &info, WSTOPPED | WNOHANG | __WALL);
    thread->held = true;
    keep_registers(ward, &registers);
}

/* A thread is held only if its whole process is ending: an exec waits for those that it ends. */
static void on_exit_stop(struct ward *ward, pid_t tid, struct ward_thread *thread)
{
    struct thread_registers registers;
    unsigned long status = 0;

    ptrace(PTRACE_GETEVENTMSG, tid, NULL, &status);
    stopped_thread_read(tid, &registers);
    ward->is_ending |=
        ward->threads.count == 1 || registers.ends_process || (status && !registers.ends_itself);
    /* Whoever sent SIGKILL is waiting, and the OOM killer empties its victim's memory. */
    if (WTERMSIG(status) != SIGKILL && ward->is_ending) {
        if (ward->state == WATCHED) {
            ward->state = PAUSING;
            ward->since = monotonic_ns();
        }
        thread->interruption.restarted = false;
        hold(ward, tid, thread);
        return;
    }
    if (!registers.ends_itself)
        keep_registers(ward, &registers);
    ptrace(PTRACE_DETACH, tid, NULL, NULL);
    map_remove(&ward->threads, (uint64_t)tid);
}

/* Before it is seen to stop, so that its parent is not taken for the last thread. */
static void add_new_thread(struct ward *ward, pid_t parent)
{
    struct process_status status;
    unsigned long tid;

    if (!ptrace(PTRACE_GETEVENTMSG, parent, NULL, &tid) && is_ours((pid_t)tid) &&
        procfs_status((pid_t)tid, &status) && status.pid == ward->pid)
        ensure(&ward->threads, (pid_t)tid);
}

static void on_stop(struct ward *ward, pid_t tid, int event, int signal)
{
    if (event == PTRACE_EVENT_CLONE)
        add_new_thread(ward, tid);
    if (event == PTRACE_EVENT_EXEC) {
        map_clear(&ward->threads);
        ward->registers.count = 0;
    }
    struct ward_thread *thread = ensure(&ward->threads, tid);
    if (event == PTRACE_EVENT_EXIT) {
        on_exit_stop(ward, tid, thread);
        return;
    }
    interruption_undo(&thread->interruption, tid, event, signal);
    if (ward->state != WATCHED && event == PTRACE_EVENT_STOP) {
        hold(ward, tid, thread);
        return;
    }
    /* Any stop uses up the request for one. */
    if (ward->state != WATCHED)
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    ptrace(thread->interruption.in_group_stop ? PTRACE_LISTEN : PTRACE_CONT, tid, NULL,
           (long)(event ? 0 : signal));
}

static struct ward *ward_of(pid_t tid)
{
    struct process_status status;
    struct ward *ward;

    map_for_each (ward, &wards)
        if (map_find(&ward->threads, (uint64_t)tid))
            return ward;
    return procfs_status(tid, &status) ? map_find(&wards, (uint64_t)status.pid) : NULL;
}

/* A stop is only peeked at. Once taken, its signal would be lost if we were killed. */
static bool handle_next_change(void)
{
    siginfo_t info = {0};

    if (waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) || !info.si_pid)
        return false;
    pid_t tid = info.si_pid;
    int event = info.si_status >> 8, signal = info.si_status & 0xff;
    struct ward *ward = ward_of(tid);

    /* An exec can change a thread's id, and the kernel then obeys only once that has been taken. */
    if (info.si_code == CLD_TRAPPED && event == PTRACE_EVENT_EXEC)
        waitid(P_PID, (id_t)tid, &(siginfo_t){0}, WSTOPPED | WNOHANG | __WALL);
    if (info.si_code != CLD_TRAPPED) {
        waitid(P_PID, (id_t)tid, &info, WEXITED | WNOHANG | __WALL);
        if (ward)
            map_remove(&ward->threads, (uint64_t)tid);
    } else if (ward) {
        on_stop(ward, tid, event, signal);
    } else {
        interruption_undo(&(struct interruption){0}, tid, event, signal);
        ptrace(PTRACE_DETACH, tid, NULL, (long)(event ? 0 : signal));
    }
    if (ward)
        report_if_settled(ward);
    return true;
}

/* Gives how long to wait for something to happen. */
static int give_up_on_overdue(void)
{
    struct ward *ward;
    int milliseconds = -1;

    map_for_each (ward, &wards) {
        if (ward->state == WATCHED)
            continue;
        milliseconds = 100;
        uint64_t deadline = ward->state == PAUSING
                                ? ward->since + LONGEST_WAIT_NS
                                : MAX(ward->since, tracer_heard_at) + LONGEST_SILENCE_NS;
        if (monotonic_ns() > deadline) {
            refuse(ward, ward->state == PAUSING ? ETIMEDOUT : ECANCELED);
            return 0;
        }
    }
    return milliseconds;
}

/*
 * Our exit would let every thread go too, but a call that was interrupted for a stop, and that we
 * have not yet started again, would fail.
 */
static void let_all_go(void)
{
    for (bool busy = true; busy || wards.count; busy = handle_next_change()) {
        for (struct ward *ward = NULL; (ward = map_next(&wards, ward));) {
            if (ward->state == PAUSING)
                continue;
            release(ward);
            ward = NULL;
        }
        if (give_up_on_overdue() > 0 && !busy)
            poll(NULL, 0, 1);
    }
}

void warden_serve(int socket)
{
    struct warden_request request;
    struct signalfd_siginfo signal;
    sigset_t changes;

    sigemptyset(&changes);
    sigaddset(&changes, SIGCHLD);
    struct pollfd ready[] = {{socket, POLLIN}, {signalfd(-1, &changes, SFD_NONBLOCK), POLLIN}};
    tracer_socket = socket;
    wards = MAP_OF(struct ward);
    /* One of each at a time, so that neither a storm of signals nor of requests starves the other.
     */
    for (bool busy = false; ready[1].fd >= 0; busy = handle_next_change()) {
        int patience = give_up_on_overdue();

        poll(ready, COUNT_OF(ready), busy ? 0 : patience);
        if (ready[1].revents && read(ready[1].fd, &signal, sizeof(signal)) < 0)
            break;
        if (!ready[0].revents)
            continue;
        if (recv(socket, &request, sizeof(request), 0) != sizeof(request))
            break;
        obey(&request);
    }
    let_all_go();
}
