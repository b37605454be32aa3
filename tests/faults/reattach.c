/*
 * Usage: reattach PID [--no-return-probes]
 *
 * One recording of a process and its heap, whose probes are all removed and placed again on demand,
 * by the recorder's own code. That spares loading the BPF programs each time, which the target
 * takes no part in. Each line of stdin is "attach" or "detach", and is answered once that is done.
 * An attach is done when an allocation on a device and one on the heap have been recorded.
 */
#include "base/error.h"
#include "record/session_state.h"

#include <stdio.h>
#include <unistd.h>

static bool saw_device, saw_heap;

static int note_allocation(void *unused, const struct record *record)
{
    (void)unused;
    if (record->kind == RECORD_ALLOC) {
        saw_device |= record->memory.layer == LAYER_HAL;
        saw_heap |= record->memory.layer == LAYER_HEAP;
    }
    return 0;
}

static bool has_no_marker(uint64_t until, uint64_t *time) // NOLINT(readability-non-const-parameter)
{
    (void)until;
    (void)time;
    return false;
}

static int record_a_moment(struct session *session)
{
    session_wait_for_news(session, 2);
    return session_record_batch(session);
}

static int settle(struct session *session, const struct live_process *process)
{
    array_for_each (mapping, &process->mappings)
        while (mapping->module && (mapping->module->borrowers ||
                                   coverage_has_news_of(&session->coverage, mapping->module)))
            if (record_a_moment(session))
                return -1;
    return record_a_moment(session);
}

static int detach(struct session *session, const struct live_process *process)
{
    if (settle(session, process))
        return -1;
    array_for_each (mapping, &process->mappings)
        if (mapping->module && module_is_traced(mapping->module) &&
            coverage_withdraw(&session->coverage, mapping->module))
            return -1;
    return settle(session, process);
}

static int attach(struct session *session, struct live_process *process)
{
    saw_device = saw_heap = false;
    array_for_each (mapping, &process->mappings)
        if (mapping->module && module_is_traced(mapping->module) &&
            coverage_require(&session->coverage, process, mapping, monotonic_ns()))
            return -1;
    int status = settle(session, process);
    while (!status && !(saw_device && saw_heap) && session_process_count(session))
        status = record_a_moment(session);
    return status;
}

static int obey(struct session *session, pid_t pid)
{
    char line[16];

    while (puts("done") >= 0 && !fflush(stdout) && fgets(line, sizeof(line), stdin)) {
        struct live_process *process = tracker_find(&session->tracker, pid);

        if (!process)
            return fail("the target has ended");
        if (strcmp(line, "attach\n") ? detach(session, process) : attach(session, process))
            return -1;
    }
    return 0;
}

int main(int argc, char **argv)
{
    pid_t pid = argc > 1 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
    struct session_options options = {
        .roots = {&pid, 1},
        .take_marker = has_no_marker,
        .ring_size = 8 << 20,
        .no_return_probes = argc > 2,
        .extras = &(struct record_options){.host_heap = true},
        .settings.stacks = true,
    };
    struct session *session = session_open(&options);
    bool failed =
        !session || session_start(session, (struct sink){note_allocation}) || obey(session, pid);

    if (failed)
        fprintf(stderr, "reattach: %s\n", error_message());
    session_free(session);
    return failed;
}
