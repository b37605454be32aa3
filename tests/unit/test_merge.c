#include "capture/facts.h"
#include "capture/merge.h"
#include "capture/scratch_capture.h"
#include "sample_capture.h"

#include <stdio.h>
#include <unistd.h>

#define PARTS 64
#define RANKS 8
#define OFFSET_NS 1500

struct part {
    unsigned index;
    bool is_unfinished;
    struct start_record start;
    const char *heap;
};

/* Every part has the same ids, pids and addresses, for names and sizes of its own. */
static int write_part(void *context, const struct sink *sink)
{
    const struct part *part = context;
    char name[16];

    snprintf(name, sizeof(name), "part%u", part->index);
    const struct record opening[] = {
        {RECORD_START, .start = &part->start},
        {RECORD_FACT, .fact = {FACT_HOST_HEAP, part->heap ?: "1024"}},
        {RECORD_NAME, .name = {1, name}},
        {RECORD_MODULE, .module = {1, name}},
        {RECORD_FRAME, .frame = {1, 1, 0x10}},
        {RECORD_SYMBOL, .symbol = {1, name}},
        {RECORD_STACK, .stack = {1, .depth = 1, .frames = (uint32_t[]){1}}},
        {RECORD_SYSTEM_SAMPLE, .system_sample = {2, 1}},
    };
    for (size_t i = 0; i < COUNT_OF(opening); i++)
        assert_int_equal(sink->push(sink->context, &opening[i]), 0);
    for (uint32_t id = 1; id <= RANKS; id++) {
        uint64_t time = (uint64_t)id * SAMPLE_TICK_NS;
        const struct record records[] = {
            {RECORD_PROCESS, time, id, .new_process = {id, .rank = (int32_t)part->index}},
            {RECORD_ALLOC, time, id,
             .memory = {.address = 8, .size = part->index + 1, .stack = 1, .api = 1}},
            {RECORD_LOSS, time, id, .loss = {1, time - 1}},
        };
        for (size_t i = 0; i < COUNT_OF(records); i++)
            assert_int_equal(sink->push(sink->context, &records[i]), 0);
    }
    return part->is_unfinished ? 0 : sink->push(sink->context, &(struct record){RECORD_END});
}

struct merging {
    struct merge_input inputs[PARTS];
    size_t count;
};

static int merge(void *context, const struct sink *sink)
{
    const struct merging *merging = context;

    return capture_merge(merging->inputs, merging->count, sink);
}

static struct summary *summarize(struct part *parts, size_t count)
{
    struct merging merging = {.count = count};

    for (size_t i = 0; i < count; i++)
        merging.inputs[i] =
            (struct merge_input){parts[i].start.host, .fd = scratch_capture(write_part, &parts[i])};
    int fd = scratch_capture(merge, &merging);
    for (size_t i = 0; i < count; i++)
        close(merging.inputs[i].fd);
    struct summary *summary = summary_build("merged", fd, NULL, NULL);
    assert_non_null(summary);
    return summary;
}

static void release(struct summary *summary)
{
    close(summary->fd);
    summary_free(summary);
}

static bool has_notice(const struct summary *summary, const char *part)
{
    array_for_each (notice, &summary->notices)
        if (strstr(*notice, part))
            return true;
    return false;
}

static void test_many_hosts_keep_their_own_names_and_times(void **state)
{
    struct part parts[PARTS];
    char hosts[PARTS][16];

    (void)state;
    for (unsigned i = 0; i < PARTS; i++) {
        snprintf(hosts[i], sizeof(hosts[i]), "part%u", i);
        parts[i] =
            (struct part){i, .start = {SAMPLE_WALL_NS - (uint64_t)i * OFFSET_NS, .host = hosts[i]}};
    }
    struct summary *summary = summarize(parts, PARTS);
    const struct dictionary *dictionary = &summary->dictionary;

    assert_true(summary->finished);
    assert_int_equal(summary->sites.count, PARTS * RANKS);
    array_for_each (listed, &summary->sites) {
        const struct site *site = listed->site;
        const struct process *process = site->book->process;
        const struct frame *frame =
            dictionary_frame(dictionary, dictionary_stack(dictionary, site->stack)->frames[0]);
        const char *name = hosts[process->rank];

        assert_int_equal(site->live_bytes, process->rank + 1);
        assert_string_equal(dictionary_fact(dictionary, process->id, FACT_HOST), name);
        assert_string_equal(dictionary_name(dictionary, site->api), name);
        assert_string_equal(frame->module_path, name);
        assert_string_equal(frame->symbols.items->function, name);
    }
    assert_int_equal(summary->totals.lost_events, PARTS * RANKS);
    array_for_each (loss, &summary->losses) {
        assert_int_equal(loss->to, (PARTS - 1 - loss->process->rank) * OFFSET_NS +
                                       loss->process->pid * SAMPLE_TICK_NS);
        assert_int_equal(loss->from, loss->to - 1);
    }
    assert_true(has_notice(summary, "Whole hosts' memory is left out"));
    release(summary);
}

static void test_parts_that_are_alike_need_no_notice(void **state)
{
    struct start_record start = {SAMPLE_WALL_NS, .host = "a", .step_on = "every:1s"};
    struct summary *summary =
        summarize((struct part[]){{0, .start = start}, {1, .start = start}}, 2);

    (void)state;
    assert_string_equal(summary->step_on, "every:1s");
    assert_int_equal(summary->notices.count, 0);
    release(summary);
}

static void test_differences_are_shown(void **state)
{
    struct part parts[] = {
        {0, false, {SAMPLE_WALL_NS, .host = "a", .stacks = true, .step_on = "every:1s"}},
        {1, true, {SAMPLE_WALL_NS, .host = "b", .devices = {true, .numbered = {2}}}, "64"},
    };
    struct summary *summary = summarize(parts, COUNT_OF(parts));

    (void)state;
    assert_false(summary->finished);
    assert_null(summary->step_on);
    assert_true(has_notice(summary, "b is cut off"));
    assert_true(has_notice(summary, "b has no stacks"));
    assert_true(has_notice(summary, "b was recorded with a narrower --device"));
    assert_true(has_notice(summary, "--step-on every:1s"));
    assert_true(has_notice(summary, "host heap: 1024 for a, and 64 for b"));
    release(summary);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_many_hosts_keep_their_own_names_and_times),
        cmocka_unit_test(test_parts_that_are_alike_need_no_notice),
        cmocka_unit_test(test_differences_are_shown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
