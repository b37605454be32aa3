/* Drains the ring, and merges in by time what is learnt in other ways. */
#include "record/heap_state.h"
#include "record/retirement.h"
#include "record/session_state.h"

#include <sys/epoll.h>

/* The ring wakes us only as it fills, so that a quiet job's events wait at most this long. */
#define POLL_MS 25
#define TIDYING_PERIOD_NS (250 * NS_PER_MS)

static int handle_stranger(struct session *session, const struct probe_event *event)
{
    pid_t pid = (pid_t)event->pid;

    /* It has the HAL mapped under a name that did not give it away. */
    if (session->tracker.all_npus)
        return event->row < catalogue_size && catalogue[event->row].library == LIBRARY_HAL
                   ? tracker_adopt(&session->tracker, pid, event->time)
                   : 0;
    if (pid == session->last_bystander)
        return 0;
    if (tracker_adopt_member(&session->tracker, pid, event->time))
        return -1;
    if (!tracker_find(&session->tracker, pid)) {
        programs_set_bystander(session->programs, pid, true);
        session->last_bystander = pid;
    }
    return 0;
}

static int tidy_up(struct session *session)
{
    uint64_t now = monotonic_ns();

    if (now - session->tidied_at < TIDYING_PERIOD_NS)
        return 0;
    session->tidied_at = now;
    /* Nothing tells when a bystander is moved into the cgroup, so its next call is looked at. */
    if (cgroup_is_chosen(&session->tracker.cgroup)) {
        session->last_bystander = 0;
        programs_forget_bystanders(session->programs);
    }
    return retire_idle_modules(&session->coverage, &session->stack_table);
}

static int handle_event(void *context, const void *data, size_t size)
{
    const struct probe_event *event = data;
    struct session *session = context;

    if (session_catch_up(session, event->time) ||
        (event->pid & ALIAS_MARK &&
         aliases_translate(programs_aliases(session->programs), &event, size)))
        return -1;
    if (!event)
        return 0;
    pid_t pid = (pid_t)event->pid;
    if (!session->last_process || session->last_process->pid != pid) {
        if (!tracker_find(&session->tracker, pid) && handle_stranger(session, event))
            return -1;
        session->last_process = tracker_find(&session->tracker, pid);
    }
    if (!session->last_process || session->last_process == session->our_copy)
        return 0;
    if (event->row >= ROW_PYTHON_CODE)
        return python_frames_handle(&session->python_frames, session->last_process, event);
    return decode_event(&session->decoder, session->last_process, event);
}

/* A pid of 0 can be any. */
static void doubt_heaps(struct session *session, pid_t pid)
{
    struct live_process **process;

    map_for_each (process, &session->tracker.processes)
        if (!pid || (*process)->pid == pid)
            heap_state_doubt(*process);
}

static int write_losses(struct session *session, uint64_t since, uint64_t time)
{
    array_for_each (loss, &session->losses) {
        pid_t pid = aliases_our_pid(programs_aliases(session->programs), loss->pid);
        struct live_process *process = tracker_find(&session->tracker, pid);
        struct record record = {
            .kind = RECORD_LOSS,
            .loss = {loss->events, journal_relative(&session->journal, since)},
        };
        doubt_heaps(session, pid);
        if ((process || !pid || session->tracker.all_npus) &&
            journal_write(&session->journal, process, time, &record))
            return -1;
    }
    session->losses.count = 0;
    return 0;
}

int session_settle_calls(struct session *session, uint64_t time, bool is_last)
{
    struct live_process **process;

    map_for_each (process, &session->tracker.processes)
        if (decode_settle(&session->decoder, *process, time, is_last))
            return -1;
    return 0;
}

/*
 * Exits, losses, attachments, samples and holds are looked at before the ring is drained and
 * written after it, so that each follows the events that came before it.
 */
int session_record_batch(struct session *session)
{
    uint64_t losses_since = session->losses_taken_at;

    session->losses_taken_at = monotonic_ns();
    host_watch_collect(&session->host_watch);
    if (reachability_collect(&session->reachability) || tracker_look_for_exits(&session->tracker) ||
        coverage_collect(&session->coverage) ||
        programs_take_losses(session->programs, &session->losses) ||
        session_collect_task_events(session))
        return -1;
    uint64_t now = session->tasks_collected_at;
    if (programs_drain(session->programs, handle_event, session) ||
        session_catch_up(session, now) || write_losses(session, losses_since, now) ||
        session_settle_calls(session, now, false) || host_watch_write(&session->host_watch) ||
        reachability_write(&session->reachability) || tracker_end_exited(&session->tracker))
        return -1;
    return namer_write(&session->stack_table.namer, &session->journal);
}

void session_wait_for_news(const struct session *session, int milliseconds)
{
    struct epoll_event ready[64];

    epoll_wait(session->epoll_fd, ready, COUNT_OF(ready), milliseconds);
}

int session_poll(struct session *session)
{
    session_wait_for_news(session, session->reachability.busy ? 1 : POLL_MS);
    if (coverage_drop_overwritten(&session->coverage) || session_record_batch(session))
        return -1;
    return tidy_up(session);
}
