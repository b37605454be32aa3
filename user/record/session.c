#include "record/session.h"

#include "base/error.h"
#include "capture/facts.h"
#include "probe/api_choice.h"
#include "probe/custom_probe.h"
#include "record/return_trial.h"
#include "record/session_state.h"
#include "record/uprobe.h"
#include "target/allocators.h"
#include "target/targets.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#define DEFAULT_SAMPLE_PERIOD_NS NS_PER_SECOND

static struct probe_settings probe_settings_of(const struct record_options *extras)
{
    return (struct probe_settings){
        .features = (extras->accesses ? FEATURE_ACCESSES : 0) |
                    (extras->no_shortcuts ? FEATURE_NO_SHORTCUTS : 0) |
                    (api_choice_is_made() ? FEATURE_API : 0) |
                    (record_options_trace_heap(extras) ? FEATURE_HOST_HEAP : 0),
        .min_heap_size = extras->min_size,
        .sample_bytes = extras->sample_bytes,
    };
}

/* With the heap, any process has something to trace. */
static bool needs_a_library(const struct session_options *options)
{
    return options->roots.count && !options->launched &&
           !record_options_trace_heap(options->extras);
}

static int open_kernel_side(struct session *session)
{
    const struct session_options *options = session->options;
    struct probe_settings settings = probe_settings_of(options->extras);
    struct return_trial trial;

    if (uprobe_check_support() ||
        !(session->programs = programs_load(options->extras->backend, options->ring_size,
                                            options->settings.python_sample_ns)))
        return -1;
    programs_set_settings(session->programs, &settings);
    session->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (programs_watch(session->programs, session->epoll_fd))
        return -1;
    if (session->reachability.warden.pid &&
        epoll_ctl(session->epoll_fd, EPOLL_CTL_ADD, session->reachability.warden.socket,
                  &(struct epoll_event){EPOLLIN}))
        return fail("cannot wait on a socket: %m");

    if (return_trial_run(&trial))
        return -1;
    struct attacher_options attaching = {
        .programs = session->programs,
        .return_probes_allowed = trial.safe && !options->no_return_probes,
        .stacks = options->settings.stacks,
        .step_rule = &session->step_rule,
    };
    session->attacher = attacher_start(&attaching);
    if (!session->attacher) {
        close(trial.probe_fd);
        return -1;
    }
    if (api_choice_is_made())
        session->api_cost = api_measure_cost(&attaching, session->attacher);
    attacher_close_later(session->attacher, trial.probe_fd);
    session->task_events = task_events_open(session->epoll_fd);
    return session->task_events ? task_events_each_cpu(session->task_events, programs_add_side_band,
                                                       session->programs)
                                : -1;
}

static int choose_cgroup(struct session *session)
{
    const struct record_options *extras = session->options->extras;

    if (extras->container)
        return cgroup_choose_container(&session->tracker.cgroup, extras->container);
    return extras->cgroup ? cgroup_choose_path(&session->tracker.cgroup, extras->cgroup) : 0;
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
    session->decoder =
        (struct decoder){&session->journal,  &session->stack_table, &session->python_frames,
                         &options->settings, options->extras,       api_choice_is_made()};
    sources_kept_init(&session->stack_table.namer.sources, options->extras->sources);
    python_frames_init(&session->python_frames, &session->stack_table,
                       options->settings.python_sample_ns);
    session->tracker = (struct tracker){
        .all_npus =
            !options->roots.count && !options->extras->container && !options->extras->cgroup,
        .full_command = options->full_command,
        .listener = session_listener(session),
    };
    tracker_init(&session->tracker);
    session->host_watch =
        (struct host_watch){&session->journal, &session->tracker,
                            options->extras->sample_period_ns ?: DEFAULT_SAMPLE_PERIOD_NS};
    session->reachability =
        (struct reachability){&session->journal, &session->tracker, &session->coverage};

    /* Task events are watched before /proc is read, so that nothing falls between the two. */
    if (step_rule_parse(&session->step_rule, options->settings.step_on) ||
        targets_check(&options->roots) || choose_cgroup(session) ||
        (options->extras->reachability && reachability_start(&session->reachability)) ||
        open_kernel_side(session) || targets_adopt(&session->tracker, &options->roots) ||
        (needs_a_library(options) && targets_check_libraries(&session->tracker, &options->roots)) ||
        stack_table_start(&session->stack_table, &session->journal, session->programs,
                          !options->extras->no_shortcuts)) {
        session_free(session);
        return NULL;
    }
    session->coverage = (struct coverage){session->attacher, &session->journal, &session->tracker,
                                          session->programs};
    coverage_init(&session->coverage);
    struct live_process *copy =
        options->launched ? tracker_find(&session->tracker, options->roots.items[0]) : NULL;
    if (copy)
        copy->attached_late = false;
    session->our_copy = copy;
    return session;
}

/* With --host-heap or --probe, the job may well use no NPU. */
static bool awaits_unknown_hal(const struct session *session)
{
    array_for_each (module, &session->tracker.modules)
        if ((*module)->library == LIBRARY_HAL)
            return false;
    return !record_options_trace_heap(session->options->extras) && !custom_probe_count;
}

static int attach_to_present_and_foreseen(struct session *session)
{
    struct tracker *tracker = &session->tracker;
    struct live_process **process;

    session->attaching = true;
    map_for_each (process, &tracker->processes)
        array_for_each (mapping, &(*process)->mappings)
            if (mapping->module && tracker->listener.mapped(session, *process, mapping, 0))
                return -1;

    const struct session_options *options = session->options;
    struct foresight foresight = options->foresight;
    size_t mapped = tracker->modules.count;
    if (session->step_rule.kind == STEP_RULE_SYMBOL)
        foresight.step_library = session->step_rule.library;
    if (targets_foresee(tracker, &foresight) ||
        (options->launched && allocators_foresee(&tracker->modules, &foresight, options->preload)))
        return -1;
    for (size_t i = mapped; i < tracker->modules.count; i++)
        if (coverage_foresee(&session->coverage, tracker->modules.items[i],
                             options->launched ? options->roots.items[0] : 0))
            return -1;

    /* Each takes the verifier a tenth of a second. Only a job yet to begin gains by the wait. */
    bool needs_lanes = awaits_unknown_hal(session);
    if (needs_lanes && !needs_a_library(options) && programs_prepare_lanes(session->programs))
        return -1;

    /* Reading PyTorch's unwind tables at its first event would stall the ring for too long. */
    for (size_t i = 0; options->settings.stacks && i < mapped; i++)
        if (tracker->modules.items[i]->elf && tracker->modules.items[i]->library != LIBRARY_OTHER)
            elf_file_cfi(tracker->modules.items[i]->elf);

    while (session->coverage.unfinished_early || session->reachability.unanswered) {
        session_wait_for_news(session, 1);
        if (session_catch_up(session, monotonic_ns()) || coverage_collect(&session->coverage) ||
            reachability_collect(&session->reachability))
            return -1;
    }
    return needs_lanes && needs_a_library(options) ? attacher_prepare_lanes(session->attacher) : 0;
}

/* A scan must know of every gap in the probes on an allocator. */
static int push_and_note_gaps(void *context, const struct record *record)
{
    struct session *session = context;

    if (record->kind == RECORD_GAP)
        reachability_note_gap(&session->reachability, &record->gap);
    return session->sink.push(session->sink.context, record);
}

static int write_heap_facts(struct session *session)
{
    const struct session_options *options = session->options;
    char minimum[24];

    if (!record_options_trace_heap(options->extras))
        return 0;
    snprintf(minimum, sizeof(minimum), "%" PRIu64, options->extras->min_size);
    if (journal_write_fact(&session->journal, NULL, FACT_HOST_HEAP, minimum))
        return -1;
    array_for_each (module, &session->tracker.modules)
        if ((*module)->library == LIBRARY_ALLOCATOR)
            return 0;
    if (!options->roots.count)
        return 0;
    return journal_write_notice(
        &session->journal, true,
        "the heap is not traced: no target maps glibc, jemalloc or tcmalloc "
        "as a shared library");
}

static int write_sampling_fact(struct session *session)
{
    uint64_t bytes = session->options->extras->sample_bytes;
    char text[24];

    snprintf(text, sizeof(text), "%" PRIu64, bytes);
    return bytes ? journal_write_fact(&session->journal, NULL, FACT_SAMPLE_STACKS, text) : 0;
}

int session_start(struct session *session, struct sink sink)
{
    const struct session_options *options = session->options;
    struct start_record start = options->settings;

    session->sink = sink;
    session->journal.sink =
        options->extras->reachability ? (struct sink){push_and_note_gaps, session} : sink;
    if (attach_to_present_and_foreseen(session) ||
        (needs_a_library(options) && coverage_check_any_library(&session->coverage)))
        return -1;
    if (start.python_sample_ns &&
        sampler_start(&session->sampler, programs_sample_fd(session->programs),
                      start.python_sample_ns))
        return -1;
    start.wall_ns = clock_ns(CLOCK_REALTIME);
    session->journal.start = session->losses_taken_at = monotonic_ns();
    programs_set_recording(session->programs, true);
    if (journal_write(&session->journal, NULL, 0,
                      &(struct record){RECORD_START, .start = &start}) ||
        (options->extras->sources &&
         journal_write_fact(&session->journal, NULL, FACT_SOURCES, "")) ||
        (options->run_id &&
         journal_write_fact(&session->journal, NULL, FACT_RUN_ID, options->run_id)) ||
        write_sampling_fact(session) || write_heap_facts(session) ||
        api_write_facts(&session->journal, session->api_cost))
        return -1;
    return host_watch_start(&session->host_watch);
}

/* One at a time, so that none is held while another is scanned. */
static int scan_remaining(struct session *session)
{
    struct reachability *reachability = &session->reachability;

    for (bool last = !reachability->warden.pid; !last; last = !reachability->busy) {
        session_wait_for_news(session, 1);
        if (session_record_batch(session) || reachability_pause_next(reachability))
            return -1;
    }
    reachability_stop(reachability);
    return 0;
}

int session_finish(struct session *session)
{
    if (scan_remaining(session))
        return -1;
    uint64_t end = monotonic_ns();

    programs_set_recording(session->programs, false);
    /* The second batch takes what probes already under way have sent, and the last gaps. */
    if (session_record_batch(session))
        return -1;
    attacher_stop(session->attacher);
    session->attaching = false;
    if (session_record_batch(session) || session_settle_calls(session, end, true) ||
        host_watch_finish(&session->host_watch, end) || coverage_finish(&session->coverage) ||
        api_write_unmatched_globs(&session->journal) ||
        namer_finish(&session->stack_table.namer, &session->journal))
        return -1;
    return journal_write(&session->journal, NULL, end, &(struct record){RECORD_END});
}

void session_abort(struct session *session)
{
    programs_set_recording(session->programs, false);
    reachability_stop(&session->reachability);
    attacher_stop(session->attacher);
}

void session_free(struct session *session)
{
    struct live_process **process;

    if (!session)
        return;
    reachability_stop(&session->reachability);
    host_watch_free(&session->host_watch);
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
