#include "record/session.h"

#include "base/error.h"
#include "record/coverage.h"
#include "record/decode.h"
#include "record/python_watch.h"
#include "record/return_trial.h"
#include "record/ring.h"
#include "record/sampler.h"
#include "record/uprobe.h"
#include "target/targets.h"

#include <sys/epoll.h>
#include <unistd.h>

/* The ring wakes us only as it fills, so that a quiet job's events wait at most this long. */
#define POLL_MS 25

struct session {
    const struct session_options *options;
    int epoll_fd;
    struct programs *programs;
    struct ring ring;
    struct task_events *task_events;
    struct tracker tracker;
    struct attacher *attacher;
    struct coverage coverage;
    struct journal journal;
    struct stack_table stack_table;
    struct python_frames python_frames;
    struct sampler sampler;
    struct decoder decoder;
    struct step_rule step_rule;

    bool attaching;
    uint64_t tasks_collected_at, losses_taken_at;
    loss_list losses;
    struct live_process *last_process; /* of the last event; most come in runs */
    pid_t last_bystander;
};

static int on_mapped(void *context, struct live_process *process, const struct mapping *mapping,
                     uint64_t time)
{
    struct session *session = context;

    if (!session->attaching)
        return 0;
    if (journal_write_mapping(&session->journal, process, mapping))
        return -1;
    if (mapping->module->library == LIBRARY_HAL || mapping->module->library == LIBRARY_C10)
        stack_table_expect(&session->stack_table, process);
    python_watch_mapping(session->programs, process, mapping);
    return coverage_require(&session->coverage, process, mapping, time);
}

static int on_ended(void *context, struct live_process *process, uint64_t time, bool by_exec)
{
    struct session *session = context;

    int settled = decode_settle(&session->decoder, process, time, true);

    decode_forget(process);
    if (settled)
        return -1;
    session->last_process = NULL;
    if (process->python)
        programs_set_python(session->programs, process->pid, NULL);
    /* Probes that are bound to a thread outlast its exec, and serve the next program. */
    if (!by_exec && session->attaching && attacher_release_process(session->attacher, process->pid))
        return -1;
    if (!process->id)
        return 0;
    return journal_write(&session->journal, process, time, &(struct record){RECORD_PROCESS_END});
}

static int on_thread_exit(struct session *session, struct live_process *process,
                          const struct task_event *event)
{
    if (python_frames_end_thread(&session->python_frames, process, event->tid, event->time))
        return -1;
    if (event->tid != process->live_thread || !session->attaching)
        return 0;
    /* Its probes have stopped firing for the other threads too. */
    python_watch_deaths(session->programs, process, false);
    return attacher_release_process(session->attacher, process->pid);
}

static int apply_task_event(struct session *session, const struct task_event *event)
{
    if (event->kind == TASK_FORK || (event->kind == TASK_THREAD_EXIT && event->tid == event->pid)) {
        programs_set_bystander(session->programs, event->pid, false);
        session->last_bystander = 0;
    }
    struct live_process *process = tracker_find(&session->tracker, event->pid);
    if (process && event->kind == TASK_THREAD_EXIT && on_thread_exit(session, process, event))
        return -1;
    if (event->kind == TASK_EVENTS_LOST) {
        programs_forget_bystanders(session->programs);
        if (session->journal.start &&
            journal_write_notice(&session->journal, true,
                                 "the host started processes faster than they "
                                 "could be followed: a new process's first calls may be missing"))
            return -1;
    }
    return tracker_apply(&session->tracker, event);
}

static int collect_task_events(struct session *session)
{
    session->tasks_collected_at = monotonic_ns();
    return task_events_collect(session->task_events);
}

/* Brings processes and mappings to where they were at `time`. */
static int catch_up(struct session *session, uint64_t time)
{
    if (time > session->tasks_collected_at && collect_task_events(session))
        return -1;
    for (const struct task_event *event; (event = task_events_next(session->task_events, time));)
        if (apply_task_event(session, event))
            return -1;
    return session->journal.start ? coverage_write_until(&session->coverage, time) : 0;
}

static int handle_stranger(struct session *session, const struct probe_event *event)
{
    pid_t pid = (pid_t)event->pid;

    /* It has the HAL mapped under a name that did not give it away. */
    if (session->tracker.all_npus)
        return event->row < catalogue_size && catalogue[event->row].library == LIBRARY_HAL
                   ? tracker_adopt(&session->tracker, pid, event->time)
                   : 0;
    if (pid != session->last_bystander)
        programs_set_bystander(session->programs, pid, true);
    session->last_bystander = pid;
    return 0;
}

static int handle_event(void *context, const void *data)
{
    const struct probe_event *event = data;
    struct session *session = context;
    pid_t pid = (pid_t)event->pid;

    if (catch_up(session, event->time))
        return -1;
    if (!session->last_process || session->last_process->pid != pid) {
        if (!tracker_find(&session->tracker, pid) && handle_stranger(session, event))
            return -1;
        session->last_process = tracker_find(&session->tracker, pid);
    }
    if (!session->last_process)
        return 0;
    if (event->row >= ROW_PYTHON_CODE)
        return python_frames_handle(&session->python_frames, session->last_process, event);
    return decode_event(&session->decoder, session->last_process, event);
}

static int write_losses(struct session *session, uint64_t since, uint64_t time)
{
    array_for_each (loss, &session->losses) {
        struct live_process *process = tracker_find(&session->tracker, loss->pid);
        struct record record = {
            .kind = RECORD_LOSS,
            .loss = {loss->events, journal_relative(&session->journal, since)},
        };
        if ((process || !loss->pid || session->tracker.all_npus) &&
            journal_write(&session->journal, process, time, &record))
            return -1;
    }
    session->losses.count = 0;
    return 0;
}

static int settle_calls(struct session *session, uint64_t time, bool is_last)
{
    struct live_process **process;

    map_for_each (process, &session->tracker.processes)
        if (decode_settle(&session->decoder, *process, time, is_last))
            return -1;
    return 0;
}

/*
 * Exits, losses and attachments are looked at before the ring is drained and written after it,
 * so that each follows the events that came before it.
 */
static int record_batch(struct session *session)
{
    uint64_t losses_since = session->losses_taken_at;

    session->losses_taken_at = monotonic_ns();
    if (tracker_look_for_exits(&session->tracker) || coverage_collect(&session->coverage) ||
        programs_take_losses(session->programs, &session->losses) || collect_task_events(session))
        return -1;
    uint64_t now = session->tasks_collected_at;
    if (ring_drain(&session->ring, handle_event, session) || catch_up(session, now) ||
        write_losses(session, losses_since, now) || settle_calls(session, now, false) ||
        tracker_end_exited(&session->tracker))
        return -1;
    return namer_write(&session->stack_table.namer, &session->journal);
}

static void wait_for_news(const struct session *session, int milliseconds)
{
    struct epoll_event ready[64];

    epoll_wait(session->epoll_fd, ready, COUNT_OF(ready), milliseconds);
}

int session_poll(struct session *session)
{
    wait_for_news(session, POLL_MS);
    return coverage_drop_overwritten(&session->coverage) ? -1 : record_batch(session);
}

static struct probe_settings probe_settings_of(const struct record_options *extras)
{
    return (struct probe_settings){.features = extras->accesses ? FEATURE_ACCESSES : 0};
}

static int open_kernel_side(struct session *session)
{
    const struct session_options *options = session->options;
    struct probe_settings settings = probe_settings_of(options->extras);
    struct return_trial trial;

    if (uprobe_check_support() || !(session->programs = programs_load(
                                        options->ring_size, options->settings.python_sample_ns)))
        return -1;
    programs_set_settings(session->programs, &settings);
    int ring_fd = programs_ring_fd(session->programs);
    if (ring_map(&session->ring, ring_fd, options->ring_size))
        return -1;
    /* Edge-triggered: otherwise a ring that is merely not empty would end every wait. */
    session->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_ctl(session->epoll_fd, EPOLL_CTL_ADD, ring_fd,
                  &(struct epoll_event){EPOLLIN | EPOLLET}))
        return fail("cannot wait on the event ring: %m");

    if (return_trial_run(&trial))
        return -1;
    session->attacher = attacher_start(&(struct attacher_options){
        .programs = session->programs,
        .return_probes_allowed = trial.safe && !options->no_return_probes,
        .stacks = options->settings.stacks,
        .step_rule = &session->step_rule,
    });
    if (!session->attacher) {
        close(trial.probe_fd);
        return -1;
    }
    attacher_close_later(session->attacher, trial.probe_fd);
    session->task_events = task_events_open(session->epoll_fd);
    return session->task_events ? 0 : -1;
}

struct session *session_open(const struct session_options *options)
{
    struct session *session = calloc(1, sizeof(*session));

    if (!session) {
        fail_no_memory();
        return NULL;
    }
    session->options = options;
    session->epoll_fd = -1;
    session->journal.names = MAP_OF(uint32_t);
    catalogue_enable(probe_settings_of(options->extras).features);
    session->decoder = (struct decoder){&session->journal, &session->stack_table,
                                        &session->python_frames, &options->settings};
    python_frames_init(&session->python_frames, &session->stack_table,
                       options->settings.python_sample_ns);
    session->tracker = (struct tracker){
        .all_npus = !options->roots.count,
        .full_command = options->full_command,
        .listener = {on_mapped, on_ended, session},
    };
    tracker_init(&session->tracker);

    /* Task events are watched before /proc is read, so that nothing falls between the two. */
    if (step_rule_parse(&session->step_rule, options->settings.step_on) ||
        targets_check(&options->roots) || open_kernel_side(session) ||
        targets_adopt(&session->tracker, &options->roots) ||
        (options->roots.count && !options->launched &&
         targets_check_libraries(&session->tracker, &options->roots)) ||
        stack_table_start(&session->stack_table, &session->journal, session->programs)) {
        session_free(session);
        return NULL;
    }
    session->coverage = (struct coverage){session->attacher, &session->journal, &session->tracker,
                                          session->programs};
    coverage_init(&session->coverage);
    return session;
}

static int attach_to_present_and_foreseen(struct session *session)
{
    struct tracker *tracker = &session->tracker;
    struct live_process **process;

    session->attaching = true;
    map_for_each (process, &tracker->processes)
        array_for_each (mapping, &(*process)->mappings)
            if (mapping->module && on_mapped(session, *process, mapping, 0))
                return -1;

    const struct session_options *options = session->options;
    struct foresight foresight = options->foresight;
    size_t mapped = tracker->modules.count;
    if (session->step_rule.kind == STEP_RULE_SYMBOL)
        foresight.step_library = session->step_rule.library;
    if (targets_foresee(tracker, &foresight))
        return -1;
    for (size_t i = mapped; i < tracker->modules.count; i++)
        if (coverage_foresee(&session->coverage, tracker->modules.items[i],
                             options->launched ? options->roots.items[0] : 0))
            return -1;

    /* Reading PyTorch's unwind tables at its first event would stall the ring for too long. */
    for (size_t i = 0; options->settings.stacks && i < mapped; i++)
        if (tracker->modules.items[i]->elf && tracker->modules.items[i]->library != LIBRARY_OTHER)
            elf_file_cfi(tracker->modules.items[i]->elf);

    while (session->coverage.unfinished_early) {
        wait_for_news(session, 1);
        if (catch_up(session, monotonic_ns()) || coverage_collect(&session->coverage))
            return -1;
    }
    return 0;
}

int session_start(struct session *session, struct sink sink)
{
    const struct session_options *options = session->options;
    struct start_record start = options->settings;

    session->journal.sink = sink;
    if (attach_to_present_and_foreseen(session) || (options->roots.count && !options->launched &&
                                                    coverage_check_any_library(&session->coverage)))
        return -1;
    if (start.python_sample_ns &&
        sampler_start(&session->sampler, programs_sample_fd(session->programs),
                      start.python_sample_ns))
        return -1;
    start.wall_ns = clock_ns(CLOCK_REALTIME);
    session->journal.start = session->losses_taken_at = monotonic_ns();
    programs_set_recording(session->programs, true);
    return journal_write(&session->journal, NULL, 0,
                         &(struct record){RECORD_START, .start = &start});
}

int session_finish(struct session *session)
{
    uint64_t end = monotonic_ns();

    programs_set_recording(session->programs, false);
    /* The second batch takes what probes already under way have sent, and the last gaps. */
    if (record_batch(session))
        return -1;
    attacher_stop(session->attacher);
    session->attaching = false;
    if (record_batch(session) || settle_calls(session, end, true) ||
        namer_finish(&session->stack_table.namer, &session->journal))
        return -1;
    return journal_write(&session->journal, NULL, end, &(struct record){RECORD_END});
}

void session_abort(struct session *session)
{
    programs_set_recording(session->programs, false);
    attacher_stop(session->attacher);
}

void session_free(struct session *session)
{
    struct live_process **process;

    if (!session)
        return;
    map_for_each (process, &session->tracker.processes)
        decode_forget(*process);
    map_clear(&session->journal.names);
    sampler_stop(&session->sampler);
    attacher_free(session->attacher);
    python_frames_free(&session->python_frames);
    stack_table_free(&session->stack_table);
    coverage_free(&session->coverage);
    tracker_free(&session->tracker);
    task_events_close(session->task_events);
    ring_unmap(&session->ring);
    programs_free(session->programs);
    array_free(&session->losses);
    if (session->epoll_fd >= 0)
        close(session->epoll_fd);
    free(session);
}

size_t session_process_count(const struct session *session)
{
    return session->tracker.traced_count;
}

bool session_traces(const struct session *session, pid_t pid)
{
    return tracker_find(&session->tracker, pid);
}
