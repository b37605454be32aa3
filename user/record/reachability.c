#include "record/reachability.h"

#include "base/error.h"
#include "base/units.h"
#include "reach/scan.h"
#include "record/heap_state.h"

#include <errno.h>
#include <stdio.h>

struct subject {
    enum {
        WATCHED,
        PAUSING,
        HELD,
        SCANNING,
        REFUSED,
        DONE
    } state;
    int error;
    bool in_gap; /* its allocator's probes are not yet known to be in place */
    register_list registers;
    pid_t thread;
    uint64_t held_since;
};

struct scan_job {
    struct job job;
    pid_t pid;
    uint64_t held_since, doubted;
    struct scan scan;
    char problem[256];
};

static void run_scan(struct job *job, void *context)
{
    struct scan_job *order = (struct scan_job *)job;

    (void)context;
    if (scan_run(&order->scan))
        snprintf(order->problem, sizeof(order->problem), "%s", error_message());
}

static void free_job(struct scan_job *job)
{
    if (job)
        scan_free(&job->scan);
    free(job);
}

int reachability_start(struct reachability *reachability)
{
    reachability->subjects = MAP_OF(struct subject);
    return warden_start(&reachability->warden)
               ?: worker_start(&reachability->scanner, run_scan, NULL);
}

void reachability_stop(struct reachability *reachability)
{
    struct subject *subject;

    warden_stop(&reachability->warden);
    worker_stop(&reachability->scanner);
    free_job((struct scan_job *)reachability->scanned);
    reachability->scanned = NULL;
    for (struct job *job; (job = worker_collect(&reachability->scanner));)
        free_job((struct scan_job *)job);
    map_for_each (subject, &reachability->subjects)
        array_free(&subject->registers);
    map_clear(&reachability->subjects);
    reachability->busy = 0;
}

static bool is_busy(const struct subject *subject)
{
    return subject->state == PAUSING || subject->state == HELD || subject->state == SCANNING;
}

static void set_state(struct reachability *reachability, struct subject *subject, unsigned state)
{
    reachability->busy -= is_busy(subject);
    subject->state = state;
    reachability->busy += is_busy(subject);
}

int reachability_watch(struct reachability *reachability, const struct live_process *process,
                       bool is_new)
{
    if (!reachability->warden.pid || map_find(&reachability->subjects, (uint64_t)process->pid))
        return 0;
    struct subject *subject = map_ensure(&reachability->subjects, (uint64_t)process->pid);
    if (!subject)
        return -1;
    subject->in_gap = is_new;
    reachability->unanswered++;
    return warden_ask(&reachability->warden, WARDEN_WATCH, process->pid);
}

void reachability_note_gap(struct reachability *reachability, const struct gap_record *gap)
{
    struct subject *subject = map_find(&reachability->subjects, gap->pid);
    struct live_process *process = tracker_find(reachability->tracker, (pid_t)gap->pid);

    array_for_each (module, &reachability->tracker->modules) {
        if (!subject || !process || (*module)->id != gap->module ||
            (*module)->library != LIBRARY_ALLOCATOR)
            continue;
        subject->in_gap = false;
        heap_state_doubt(process);
    }
}

static int take_report(struct reachability *reachability, const struct warden_report *report)
{
    struct subject *subject = map_find(&reachability->subjects, (uint64_t)report->pid);

    if (report->news == WARDEN_WATCHING || report->news == WARDEN_UNWATCHABLE)
        reachability->unanswered--;
    if (!subject)
        return report->news == WARDEN_HELD
                   ? warden_ask(&reachability->warden, WARDEN_RELEASE, report->pid)
                   : 0;
    if (report->news == WARDEN_THREAD)
        return array_push(&subject->registers, report->thread);
    if (report->news == WARDEN_HELD) {
        subject->thread = report->thread.tid;
        subject->held_since = report->since;
        set_state(reachability, subject, HELD);
    } else if (report->news != WARDEN_WATCHING && subject->state <= SCANNING) {
        subject->error = report->error;
        if (subject->state != SCANNING)
            set_state(reachability, subject, REFUSED);
    }
    return 0;
}

int reachability_collect(struct reachability *reachability)
{
    struct warden_report report;
    int heard;

    if (!reachability->warden.pid)
        return 0;
    /* First, so that the warden has said by then if the hold did not last as long as the scan. */
    reachability->scanned = reachability->scanned ?: worker_collect(&reachability->scanner);
    while ((heard = warden_hear(&reachability->warden, &report)) > 0)
        if (take_report(reachability, &report))
            return -1;
    if (heard || !reachability->busy || monotonic_ns() - reachability->spoke_at < NS_PER_SECOND)
        return heard;
    reachability->spoke_at = monotonic_ns();
    return warden_ask(&reachability->warden, WARDEN_KEEP, 0);
}

static bool has_blocks(const struct live_process *process)
{
    const struct heap_state *heap = process ? heap_state_of(process) : NULL;

    return heap && !heap->closed && (heap->blocks.count || heap->mappings.count);
}

static int write_refusal(const struct reachability *reachability, pid_t pid, const char *why)
{
    return journal_write_notice(reachability->journal, false,
                                "process %d was not scanned for unreachable blocks: %s", pid, why);
}

static const char *reason_for(int error)
{
    if (error == ETIMEDOUT)
        return "one of its threads did not stop, as happens in a long call to a driver";
    if (error == ECANCELED)
        return "the tracer was stopped or blocked, and the process could not be kept waiting";
    if (error == EPERM)
        return "it cannot be paused; detach any debugger from it, and run with CAP_SYS_PTRACE";
    return "it was killed, or ended before it could be paused";
}

/* A block whose free is not probed would look lost. */
static bool sees_every_call(const struct reachability *reachability,
                            const struct live_process *process)
{
    array_for_each (mapping, &process->mappings)
        if (mapping->module && mapping->module->library == LIBRARY_ALLOCATOR &&
            !coverage_is_whole(reachability->coverage, mapping->module))
            return false;
    return true;
}

static int add_block(struct scan_job *job, struct graph_block block, bool is_sure)
{
    job->doubted += !is_sure;
    return is_sure ? array_push(&job->scan.graph.blocks, block) : 0;
}

static int hand_over_heap(struct heap_state *heap, struct scan_job *job)
{
    const struct heap_block *block;
    const struct heap_thread *thread;

    map_for_each (block, &heap->blocks)
        if (add_block(job, (struct graph_block){map_key_of(block), block->size},
                      block->epoch == heap->epoch))
            return -1;
    array_for_each (pages, &heap->mappings)
        if (pages->recorded &&
            add_block(job,
                      (struct graph_block){pages->start, pages->end - pages->start, .mapped = true},
                      pages->epoch == heap->epoch))
            return -1;
    /* The contents of a block that is being moved are in what looks like free space. */
    map_for_each (thread, &heap->threads)
        if (thread->in_realloc)
            free_space_clear(&heap->free_space);
    job->scan.graph.free_space = heap->free_space;
    heap->free_space = NO_FREE_SPACE;
    heap->closed = true;
    return 0;
}

static int begin_scan(struct reachability *reachability, pid_t pid, struct subject *subject)
{
    struct live_process *process = tracker_find(reachability->tracker, pid);

    if (!has_blocks(process) || !sees_every_call(reachability, process)) {
        set_state(reachability, subject, DONE);
        if (warden_ask(&reachability->warden, WARDEN_RELEASE, pid))
            return -1;
        return has_blocks(process)
                   ? write_refusal(reachability, pid, "part of its allocator is not traced")
                   : 0;
    }
    if (subject->in_gap)
        heap_state_doubt(process);
    struct scan_job *job = malloc(sizeof(*job));
    if (!job)
        return fail_no_memory();
    *job = (struct scan_job){.pid = pid,
                             .held_since = subject->held_since,
                             .scan = {subject->thread, subject->registers}};
    subject->registers = (register_list){0};
    if (hand_over_heap(heap_state_of(process), job)) {
        free_job(job);
        return -1;
    }
    set_state(reachability, subject, SCANNING);
    worker_submit(&reachability->scanner, &job->job);
    return 0;
}

static int write_scan(struct journal *journal, struct live_process *process,
                      const struct scan_job *job)
{
    struct record record = {RECORD_SCAN,
                            .scan = {monotonic_ns() - job->held_since, job->scan.bytes_read}};

    if (journal_write(journal, process, 0, &record))
        return -1;
    array_for_each (block, &job->scan.graph.blocks) {
        record =
            (struct record){RECORD_UNREACHABLE,
                            .unreachable = {block->start, block->mapped ? FORM_MAPPED : FORM_PLAIN,
                                            block->reach == BLOCK_INDIRECTLY_LOST}};
        if (block->reach != BLOCK_REACHABLE && journal_write(journal, process, 0, &record))
            return -1;
    }
    return job->doubted ? journal_write_notice(journal, false,
                                               "calls of process %d were missed, so that %s older "
                                               "block%s of it count%s as reachable, unexamined",
                                               job->pid, label_count(job->doubted).text,
                                               plural(job->doubted), job->doubted == 1 ? "s" : "")
                        : 0;
}

static int end_scan(struct reachability *reachability, const struct scan_job *job)
{
    struct subject *subject = map_find(&reachability->subjects, (uint64_t)job->pid);
    struct live_process *process = tracker_find(reachability->tracker, job->pid);

    /* Otherwise it was killed, and that has been said. */
    if (!subject || subject->state != SCANNING || !process)
        return 0;
    set_state(reachability, subject, DONE);
    if (warden_ask(&reachability->warden, WARDEN_RELEASE, job->pid))
        return -1;
    const char *problem = subject->error ? reason_for(subject->error) : job->problem;
    return *problem ? write_refusal(reachability, job->pid, problem)
                    : write_scan(reachability->journal, process, job);
}

int reachability_write(struct reachability *reachability)
{
    struct subject *subject;
    struct scan_job *job = (struct scan_job *)reachability->scanned;
    int status = job ? end_scan(reachability, job) : 0;

    free_job(job);
    reachability->scanned = NULL;
    map_for_each (subject, &reachability->subjects) {
        pid_t pid = (pid_t)map_key_of(subject);

        if (!status && subject->state == HELD)
            status = begin_scan(reachability, pid, subject);
        /* A process with no blocks misses nothing, as long as it has none. */
        if (!status && subject->state == REFUSED &&
            has_blocks(tracker_find(reachability->tracker, pid))) {
            set_state(reachability, subject, DONE);
            status = write_refusal(reachability, pid, reason_for(subject->error));
        }
    }
    return status;
}

int reachability_end_process(struct reachability *reachability, const struct live_process *process,
                             bool by_exec)
{
    struct subject *subject = map_find(&reachability->subjects, (uint64_t)process->pid);

    /* The warden watches the next program too. */
    if (!subject || by_exec)
        return 0;
    bool missed = subject->state == SCANNING || (subject->state != DONE && has_blocks(process));
    int error = subject->error;
    set_state(reachability, subject, DONE);
    array_free(&subject->registers);
    map_remove(&reachability->subjects, (uint64_t)process->pid);
    return missed ? write_refusal(reachability, process->pid, reason_for(error)) : 0;
}

int reachability_pause_next(struct reachability *reachability)
{
    struct subject *subject;

    map_for_each (subject, &reachability->subjects) {
        pid_t pid = (pid_t)map_key_of(subject);

        if (reachability->busy || subject->state != WATCHED ||
            !has_blocks(tracker_find(reachability->tracker, pid)))
            continue;
        set_state(reachability, subject, PAUSING);
        return warden_ask(&reachability->warden, WARDEN_PAUSE, pid);
    }
    return 0;
}
