/* Follows the traced processes as they fork, map code, exec and exit. */
#include "record/decode_api.h"
#include "record/heap_state.h"
#include "record/host_kill.h"
#include "record/python_watch.h"
#include "record/session_state.h"

static int on_mapped(void *context, struct live_process *process, const struct mapping *mapping,
                     uint64_t time)
{
    struct session *session = context;

    if (!session->attaching)
        return 0;
    if (journal_write_mapping(&session->journal, process, mapping))
        return -1;
    enum library_id library = mapping->module->library;
    if (library == LIBRARY_HAL || library == LIBRARY_C10 || library == LIBRARY_ALLOCATOR)
        stack_table_expect(&session->stack_table, process);
    if ((library == LIBRARY_ALLOCATOR || process == session->our_copy) &&
        reachability_watch(&session->reachability, process, time != 0))
        return -1;
    sources_meet(&session->stack_table.namer.sources, process);
    host_watch_note_mapping(&session->host_watch, process);
    python_watch_mapping(session->programs, process, mapping);
    return coverage_require(&session->coverage, process, mapping, time);
}

static int write_end(struct session *session, struct live_process *process, uint64_t time,
                     bool by_exec)
{
    struct journal *journal = &session->journal;

    if (!by_exec && host_kill_was_for_memory(session->programs, process->pid, time) &&
        journal_write(journal, process, time, &(struct record){RECORD_OOM_KILL}))
        return -1;
    if (host_watch_end_process(&session->host_watch, process))
        return -1;
    return process->id ? journal_write(journal, process, time, &(struct record){RECORD_PROCESS_END})
                       : 0;
}

static int on_ended(void *context, struct live_process *process, uint64_t time, bool by_exec)
{
    struct session *session = context;

    bool failed = decode_settle(&session->decoder, process, time, true) ||
                  reachability_end_process(&session->reachability, process, by_exec);

    decode_forget(process);
    if (failed)
        return -1;
    sources_forget(&session->stack_table.namer.sources, process->pid, by_exec);
    session->last_process = NULL;
    if (process == session->our_copy)
        session->our_copy = NULL;
    if (process->python)
        programs_set_python(session->programs, process->pid, NULL);
    /* Probes that are bound to a thread outlast its exec, and serve the next program. */
    if (!by_exec && session->attaching && attacher_release_process(session->attacher, process->pid))
        return -1;
    int status = session->journal.start ? write_end(session, process, time, by_exec) : 0;
    if (!by_exec)
        aliases_forget(programs_aliases(session->programs), process->pid);
    return status;
}

struct tracker_listener session_listener(struct session *session)
{
    return (struct tracker_listener){on_mapped, on_ended, session};
}

static int on_thread_exit(struct session *session, struct live_process *process,
                          const struct task_event *event)
{
    if (python_frames_end_thread(&session->python_frames, process, event->tid, event->time) ||
        api_end_thread(&session->decoder, process, event->tid, event->time))
        return -1;
    heap_state_end_thread(process, event->tid);
    if (event->tid != process->live_thread || !session->attaching)
        return 0;
    /* Its probes have stopped firing for the other threads too. */
    heap_state_doubt(process);
    python_watch_deaths(session->programs, process, false);
    return attacher_release_process(session->attacher, process->pid);
}

/* Until its process had an alias, the kernel side could be told nothing about it. */
static int on_alias(struct session *session, const struct task_event *event)
{
    struct live_process *process = tracker_find(&session->tracker, event->pid);
    bool is_first = programs_kernel_id(session->programs, event->pid) == event->pid;

    if (programs_add_alias(session->programs, &event->alias, event->pid, event->tid))
        return -1;
    if (process && is_first)
        stack_table_expect(&session->stack_table, process);
    if (process && process->python && is_first)
        programs_set_python(session->programs, process->pid, &process->python_settings);
    return 0;
}

/* That of a traced process goes when the process has ended. */
static void drop_stale_aliases(struct session *session, const struct task_event *event)
{
    struct aliases *aliases = programs_aliases(session->programs);

    if (event->kind == TASK_THREAD_EXIT && tracker_find(&session->tracker, event->pid))
        aliases_end_thread(aliases, event->pid, event->tid);
    else if (event->kind == TASK_THREAD_EXIT || event->kind == TASK_FORK)
        aliases_forget(aliases, event->tid);
}

static int apply_task_event(struct session *session, const struct task_event *event)
{
    if (event->kind == TASK_ALIAS)
        return on_alias(session, event);
    if (event->kind == TASK_FORK || event->kind == TASK_EXEC ||
        (event->kind == TASK_THREAD_EXIT && event->tid == event->pid)) {
        programs_set_bystander(session->programs, event->pid, false);
        session->last_bystander = 0;
    }
    struct live_process *process = tracker_find(&session->tracker, event->pid);
    if (process && event->kind == TASK_THREAD_EXIT && on_thread_exit(session, process, event))
        return -1;
    if (event->kind == TASK_EVENTS_LOST) {
        programs_forget_bystanders(session->programs);
        programs_forget_introductions(session->programs);
        if (session->journal.start &&
            journal_write_notice(&session->journal, true,
                                 "the host started processes faster than they "
                                 "could be followed: a new process's first calls may be missing"))
            return -1;
    }
    if (tracker_apply(&session->tracker, event))
        return -1;
    drop_stale_aliases(session, event);
    return 0;
}

int session_collect_task_events(struct session *session)
{
    session->tasks_collected_at = monotonic_ns();
    return task_events_collect(session->task_events);
}

static int write_markers(struct session *session, uint64_t until)
{
    for (uint64_t time; session->options->take_marker(until, &time);) {
        host_watch_sample_soon(&session->host_watch);
        if (journal_write(&session->journal, NULL, time, &(struct record){RECORD_MARKER}))
            return -1;
    }
    return 0;
}

int session_catch_up(struct session *session, uint64_t time)
{
    if (time > session->tasks_collected_at && session_collect_task_events(session))
        return -1;
    for (const struct task_event *event; (event = task_events_next(session->task_events, time));)
        if (apply_task_event(session, event))
            return -1;
    if (!session->journal.start)
        return 0;
    return coverage_write_until(&session->coverage, time) ?: write_markers(session, time);
}
