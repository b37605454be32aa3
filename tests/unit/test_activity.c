/* The activity API on captures, and its queue and feed. */
#include "activity/feed.h"
#include "activity/queue.h"
#include "sample_capture.h"

#include <semaphore.h>
#include <stdio.h>

#define assert_ok(call) assert_int_equal(call, MSLEAKS_OK)
#define MAX_SEEN 16

union any_record {
    struct msleaks_record record;
    struct msleaks_memory memory;
    struct msleaks_launch launch;
    struct msleaks_call call;
    struct msleaks_loss loss;
    char bytes[256];
};

static struct {
    struct msleaks_activity *activity;
    union any_record records[MAX_SEEN];
    size_t count, requests, completions;
    size_t buffer_size, buffer_offset;
    int results[3];
} seen;

static void keep(void *unused, const struct msleaks_record *record)
{
    (void)unused;
    if (seen.count < MAX_SEEN)
        memcpy(&seen.records[seen.count], record, MIN(record->length, sizeof(union any_record)));
    seen.count++;
}

static void open_sample(struct sample *sample)
{
    char path[32];

    memset(&seen, 0, sizeof(seen));
    sample_end(sample);
    assert_ok(capture_writer_flush(sample->writer));
    snprintf(path, sizeof(path), "/proc/self/fd/%d", sample->fd);
    struct msleaks_options options = {sizeof(options), .capture = path};
    assert_ok(msleaks_activity_open(&options, &seen.activity));
}

static int run_with(uint32_t first_kind, uint32_t last_kind)
{
    for (uint32_t kind = first_kind; kind <= last_kind; kind++)
        assert_ok(msleaks_activity_enable(seen.activity, kind));
    assert_ok(msleaks_activity_start(seen.activity));
    return msleaks_activity_flush(seen.activity);
}

static void three_blocks(struct sample *sample)
{
    sample_process(sample, 41, 0, "job");
    for (uint64_t i = 1; i <= 3; i++)
        sample_alloc(sample, 0, i << 12, 100, 0);
    open_sample(sample);
}

static void test_a_release_has_its_blocks_size_and_stack(void **state)
{
    struct sample *sample = *state;
    uint32_t frame = sample_frame(sample, sample_module(sample, "/op.so"), 16, "keep", "op.c", 12);
    uint32_t id = sample_stack(sample, true, (uint32_t[]){frame, 0});
    struct msleaks_stack *stack;

    sample_process(sample, 41, 0, "job");
    sample_alloc(sample, 3, 0x1000, 100, 0);
    sample_alloc(sample, 3, 0x1000, 200, id);
    sample_free(sample, 0x1000);
    sample_free(sample, 0x9000);
    open_sample(sample);
    assert_ok(msleaks_activity_subscribe(seen.activity, keep, NULL));
    assert_ok(run_with(MSLEAKS_KIND_MEMORY, MSLEAKS_KIND_MEMORY));

    assert_int_equal(seen.count, 5);
    assert_int_equal(seen.records[1].memory.operation, MSLEAKS_RELEASE_MISSED);
    assert_int_equal(seen.records[1].memory.bytes, 100);
    const struct msleaks_memory *release = &seen.records[3].memory;
    assert_int_equal(release->block, seen.records[2].memory.block);
    assert_int_equal(release->bytes, 200);
    assert_int_equal(release->device, 3);
    assert_int_equal(release->record.pid, 41);
    assert_int_equal(seen.records[4].memory.bytes, MSLEAKS_UNKNOWN);
    assert_ok(msleaks_activity_stack(seen.activity, release->origin, &stack));
    assert_true(stack->is_cut && stack->depth == 1 && stack->frames[0]->line == 12);
    assert_string_equal(stack->frames[0]->function, "keep");
    assert_string_equal(stack->frames[0]->module, "/op.so");
    msleaks_stack_free(stack);
    assert_int_equal(msleaks_activity_stack(seen.activity, id + 1, &stack), MSLEAKS_ERROR_ARGUMENT);
    assert_ok(msleaks_activity_close(seen.activity));
}

static void test_a_copy_through_two_calls_is_one_memcpy(void **state)
{
    struct sample *sample = *state;
    struct api_record call = {1, API_COPY, .bytes = 64, .direction = COPY_DEVICE_TO_HOST};
    struct api_record inner = call;

    sample_process(sample, 41, 0, "job");
    sample_push(sample, (struct record){RECORD_NAME, .name = {1, "aclrtMemcpy"}});
    sample_push(sample, (struct record){RECORD_LAUNCH, .launch.correlation = 2});
    inner.correlation = 2;
    inner.parent = call.correlation = 1;
    inner.repeats_parent = true;
    call.nested_ns = 300;
    sample_push(sample, (struct record){RECORD_API_CALL, .api = inner});
    sample_push(sample, (struct record){RECORD_API_CALL, .api = call});
    call = (struct api_record){1, API_COLLECTIVE, API_NEVER_RETURNED, .correlation = 3, .count = 8};
    sample_push(sample, (struct record){RECORD_API_CALL, .api = call});
    open_sample(sample);
    assert_ok(msleaks_activity_subscribe(seen.activity, keep, NULL));
    assert_ok(run_with(MSLEAKS_KIND_LAUNCH, MSLEAKS_KIND_COMMUNICATION));

    const uint32_t kinds[] = {MSLEAKS_KIND_LAUNCH, MSLEAKS_KIND_API, MSLEAKS_KIND_API,
                              MSLEAKS_KIND_MEMCPY, MSLEAKS_KIND_API, MSLEAKS_KIND_COMMUNICATION};
    const uint64_t correlations[] = {2, 2, 1, 1, 3, 3};
    assert_int_equal(seen.count, COUNT_OF(kinds));
    for (size_t i = 0; i < seen.count; i++) {
        assert_int_equal(seen.records[i].record.kind, kinds[i]);
        assert_int_equal(seen.records[i].record.correlation, correlations[i]);
    }
    const struct msleaks_call *copy = &seen.records[3].call;
    assert_string_equal(msleaks_record_name(&copy->record), "aclrtMemcpy");
    assert_true(copy->bytes == 64 && copy->direction == MSLEAKS_DEVICE_TO_HOST);
    assert_int_equal(copy->duration_ns - copy->self_ns, 300);
    assert_int_equal(seen.records[5].call.duration_ns, MSLEAKS_UNKNOWN);
    assert_int_equal(seen.records[5].call.count, 8);
    assert_ok(msleaks_activity_close(seen.activity));
}

static void *request(void *unused, size_t needed, size_t *size)
{
    static uint64_t buffer[64];

    (void)unused;
    seen.requests++;
    *size = seen.buffer_size ?: needed;
    return (char *)buffer + seen.buffer_offset;
}

static void complete(void *unused, void *buffer, size_t size, size_t used)
{
    (void)size;
    seen.completions++;
    for (const struct msleaks_record *at = NULL; (at = msleaks_record_next(buffer, used, at));)
        keep(unused, at);
}

static int run_with_buffers(struct sample *sample, size_t size, size_t offset)
{
    three_blocks(sample);
    seen.buffer_size = size;
    seen.buffer_offset = offset;
    assert_ok(msleaks_activity_register(seen.activity, request, complete, NULL));
    int result = run_with(MSLEAKS_KIND_MEMORY, MSLEAKS_KIND_MEMORY);
    assert_int_equal(msleaks_activity_close(seen.activity), result);
    assert_int_equal(seen.requests, seen.completions);
    return result;
}

static void test_buffers_of_just_the_needed_size_lose_nothing(void **state)
{
    assert_ok(run_with_buffers(*state, 0, 0));
    assert_true(seen.count == 3 && seen.requests == 3);
}

static void test_a_capture_stops_at_a_buffer_that_is_too_small(void **state)
{
    assert_int_equal(run_with_buffers(*state, 16, 0), MSLEAKS_ERROR_BUFFER);
    assert_non_null(strstr(msleaks_error_message(), "16 bytes was too small"));
    assert_true(seen.count == 0 && seen.requests == 1);
}

static void test_a_buffer_must_be_aligned(void **state)
{
    assert_int_equal(run_with_buffers(*state, 256, 1), MSLEAKS_ERROR_BUFFER);
    assert_non_null(strstr(msleaks_error_message(), "aligned"));
}

static void try_everything(void *unused, const struct msleaks_record *record)
{
    keep(unused, record);
    seen.results[0] = msleaks_activity_flush(seen.activity);
    seen.results[1] = msleaks_activity_wait(seen.activity, -1);
    seen.results[2] = msleaks_activity_close(seen.activity);
    msleaks_activity_stop(seen.activity);
}

static void test_a_callback_can_stop_and_cannot_wait(void **state)
{
    struct msleaks_status status = {sizeof(status)};

    three_blocks(*state);
    assert_int_equal(msleaks_activity_start(seen.activity), MSLEAKS_ERROR_STATE);
    assert_int_equal(msleaks_activity_wait(seen.activity, -1), MSLEAKS_ERROR_STATE);
    assert_int_equal(msleaks_activity_enable(seen.activity, 99), MSLEAKS_ERROR_UNSUPPORTED);
    assert_ok(msleaks_activity_subscribe(seen.activity, try_everything, NULL));
    assert_ok(run_with(MSLEAKS_KIND_MEMORY, MSLEAKS_KIND_MEMORY));
    for (size_t i = 0; i < COUNT_OF(seen.results); i++)
        assert_int_equal(seen.results[i], MSLEAKS_ERROR_STATE);
    assert_ok(msleaks_activity_status(seen.activity, &status));
    assert_true(seen.count == 1 && status.delivered == 1 && !status.complete);
    assert_int_equal(status.start_unix_ns, SAMPLE_WALL_NS);
    assert_int_equal(msleaks_activity_start(seen.activity), MSLEAKS_ERROR_STATE);
    assert_ok(msleaks_activity_close(seen.activity));
}

static int try_options(const struct msleaks_options *options)
{
    struct msleaks_activity *activity;
    int result = msleaks_activity_open(options, &activity);

    assert_true(!activity == !!result);
    assert_ok(msleaks_activity_close(activity));
    return result;
}

#define TRY(...) try_options(&(struct msleaks_options){sizeof(struct msleaks_options), __VA_ARGS__})

static void test_options_are_checked(void **state)
{
    static const int32_t pids[] = {1, 0};
    struct {
        struct msleaks_options known;
        uint64_t added;
    } newer = {{sizeof(newer), 1, pids}};

    (void)state;
    assert_ok(try_options(&newer.known));
    newer.added = 1;
    assert_int_equal(try_options(&newer.known), MSLEAKS_ERROR_UNSUPPORTED);
    assert_int_equal(TRY(1, pids, .flags = 1 << 20), MSLEAKS_ERROR_UNSUPPORTED);
    assert_int_equal(try_options(&(struct msleaks_options){0, 1, pids}), MSLEAKS_ERROR_ARGUMENT);
    assert_int_equal(TRY(0), MSLEAKS_ERROR_ARGUMENT);
    assert_int_equal(TRY(2, pids), MSLEAKS_ERROR_ARGUMENT);
    assert_int_equal(TRY(1, pids, "both"), MSLEAKS_ERROR_ARGUMENT);
    assert_int_equal(TRY(1, pids, .queue_bytes = 100), MSLEAKS_ERROR_ARGUMENT);
    assert_int_equal(TRY(1, pids, .ring_bytes = 100000), MSLEAKS_ERROR_ARGUMENT);
    assert_int_equal(TRY(.capture = "/no/such/capture"), MSLEAKS_ERROR_SOURCE);
    assert_int_equal(TRY(.capture = "/proc/self/exe"), MSLEAKS_ERROR_SOURCE);
    assert_non_null(strstr(msleaks_error_message(), "is not a capture"));
}

static sem_t entered, released;

static void keep_after_gate(void *unused, const struct msleaks_record *record)
{
    if (!seen.count) {
        sem_post(&entered);
        sem_wait(&released);
    }
    keep(unused, record);
}

static void do_nothing(void *unused)
{
    (void)unused;
}

static void test_the_queue_says_where_it_dropped(void **state)
{
    struct msleaks_record record = {sizeof(record), sizeof(record), MSLEAKS_KIND_NOTICE};

    (void)state;
    memset(&seen, 0, sizeof(seen));
    sem_init(&entered, 0, 0);
    sem_init(&released, 0, 0);
    struct queue *queue =
        queue_start(sizeof(record) * 2 * 3, 0, (struct consumer){keep_after_gate, do_nothing});
    queue_push(queue, &record);
    sem_wait(&entered);
    for (record.time_ns = 1; record.time_ns <= 10; record.time_ns++)
        queue_push(queue, &record);
    sem_post(&released);
    queue_flush(queue);
    queue_push(queue, &record);
    queue_finish(queue);

    const struct msleaks_loss *loss = &seen.records[4].loss;
    assert_int_equal(seen.count, 6);
    assert_true(announces_drop(&loss->record));
    assert_true(loss->count == 7 && loss->from_ns == 4 && loss->record.time_ns == 10);
    assert_int_equal(seen.records[5].record.time_ns, 11);
    assert_int_equal(queue_dropped(queue, MSLEAKS_KIND_NOTICE), 7);
    queue_free(queue);
}

static int keep_memory(void *unused, const struct msleaks_record *record)
{
    if (record->kind == MSLEAKS_KIND_MEMORY)
        keep(unused, record);
    return 0;
}

/* A realloc or mremap that fails has no failed free of its own. */
static void test_a_live_release_is_taken_back(void **state)
{
    const struct memory_record page = {LAYER_HEAP, DEVICE_HOST, 0x2000, 0x1000,
                                       .form = FORM_MAPPED};
    const struct record records[] = {
        {RECORD_START, .start = &(struct start_record){0}},
        {RECORD_PROCESS, 0, 1, .new_process = {41}},
        {RECORD_ALLOC, 1, 1, 41,
         .memory = {LAYER_HEAP, DEVICE_HOST, 0x1000, 0x3000, .form = FORM_MAPPED}},
        {RECORD_FREE, 2, 1, 41, .memory = page},
        {RECORD_FREE_FAILED, 3, 1, 41, .memory = page},
    };
    struct feed *feed = feed_new((struct activity_sink){keep_memory});

    (void)state;
    memset(&seen, 0, sizeof(seen));
    for (size_t i = 0; i < COUNT_OF(records); i++)
        assert_ok(feed_push(feed, &records[i]));
    const struct msleaks_memory *restored = &seen.records[2].memory;
    assert_int_equal(seen.count, 3);
    assert_int_equal(restored->operation, MSLEAKS_RESTORE);
    assert_true(restored->block == 1 && restored->address == 0x2000 && restored->bytes == 0x1000);
    feed_free(feed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(test_a_release_has_its_blocks_size_and_stack),
        sample_test(test_a_copy_through_two_calls_is_one_memcpy),
        sample_test(test_buffers_of_just_the_needed_size_lose_nothing),
        sample_test(test_a_capture_stops_at_a_buffer_that_is_too_small),
        sample_test(test_a_buffer_must_be_aligned),
        sample_test(test_a_callback_can_stop_and_cannot_wait),
        cmocka_unit_test(test_options_are_checked),
        cmocka_unit_test(test_the_queue_says_where_it_dropped),
        cmocka_unit_test(test_a_live_release_is_taken_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
