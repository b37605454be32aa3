/* Calls that a chunk repeats by number must come back as if they had been spelt out. */
#include "capture/reader.h"
#include "sample_capture.h"

#define PROCESSES (PROCESS_BASES + 3)
#define STACKS 3

struct caller {
    uint64_t seed, sizes, time, correlation;
    struct pool_totals totals[PROCESSES];
};

static uint64_t below(struct caller *caller, uint64_t limit)
{
    return sample_random(&caller->seed) % limit;
}

static void add_rare_members(struct caller *caller, struct record *record)
{
    struct memory_record *call = &record->memory;
    bool is_free = record->kind == RECORD_FREE;

    switch (below(caller, 12)) {
    case 0:
        call->stream = 0x7000 << below(caller, 2);
        break;
    case 1:
        call->correlation = caller->correlation += 1 + below(caller, 2);
        break;
    case 2:
        call->dump_id = 1 + below(caller, 2);
        break;
    case 3:
        call->form = FORM_HANDLE;
        break;
    case 4:
        call->awaits_stream = is_free;
        call->requested = is_free ? 0 : call->size - 1;
        break;
    default:
        break;
    }
}

/* Times and addresses differ by numbers of every width. */
static struct record next_call(struct caller *caller)
{
    struct record record = {below(caller, 2) ? RECORD_ALLOC : RECORD_FREE};
    struct memory_record *call = &record.memory;
    bool is_free = record.kind == RECORD_FREE;

    record.time = caller->time += below(caller, UINT64_C(1) << below(caller, 46));
    record.process = below(caller, 4) ? 1 : 1 + (uint32_t)below(caller, PROCESSES);
    record.tid = below(caller, 4) ? 7 : UINT32_MAX;
    call->layer = below(caller, 2) ? LAYER_PTA : LAYER_HAL;
    call->address = sample_random(&caller->seed);
    call->address >>= below(caller, 64);
    call->stack = (uint32_t)below(caller, STACKS + 1);
    if (!is_free || call->layer == LAYER_PTA)
        call->size = 512 * (1 + below(caller, caller->sizes));
    if (call->layer == LAYER_PTA) {
        struct pool_totals *totals = &caller->totals[record.process - 1];

        totals->known = true;
        totals->allocated += is_free ? -call->size : call->size;
        totals->active += is_free ? 0 : call->size;
        totals->reserved += below(caller, 8) ? 0 : 1 << 20;
        call->totals = *totals;
    }
    add_rare_members(caller, &record);
    return record;
}

#define SAME(field) assert_int_equal(actual->field, expected.field)

static int check_call(void *caller, const struct record *actual)
{
    if (actual->kind != RECORD_ALLOC && actual->kind != RECORD_FREE)
        return 0;
    struct record expected = next_call(caller);
    SAME(kind), SAME(time), SAME(process), SAME(tid);
    SAME(memory.layer), SAME(memory.form), SAME(memory.address), SAME(memory.size);
    SAME(memory.stack), SAME(memory.stream), SAME(memory.correlation), SAME(memory.dump_id);
    SAME(memory.awaits_stream), SAME(memory.requested), SAME(memory.totals.known);
    SAME(memory.totals.allocated), SAME(memory.totals.reserved), SAME(memory.totals.active);
    return 0;
}

static void define_ids(struct sample *sample)
{
    for (uint32_t i = 0; i < STACKS; i++)
        sample_stack(sample, false, (uint32_t[]){sample_frame(sample, 0, i, NULL, NULL, 0), 0});
    for (uint32_t i = 0; i < PROCESSES; i++)
        sample_process(sample, 100 + i, -1, "rank");
}

static void write_and_read_back(struct sample *sample, uint64_t sizes)
{
    define_ids(sample);
    struct caller writing = {1, sizes, sample->time}, reading = writing;
    uint64_t length = CAPTURE_WHOLE_FILE;

    for (int i = 0; i < 8 * MAX_KNOWN_CALLS; i++) {
        struct record record = next_call(&writing), refused = record;

        refused.memory.stack = STACKS + 1;
        refused.memory.address++;
        if (i % 100 == 0)
            assert_int_equal(capture_writer_push(sample->writer, &refused), -1);
        assert_int_equal(capture_writer_push(sample->writer, &record), 0);
    }
    assert_int_equal(capture_writer_flush(sample->writer), 0);
    assert_int_equal(
        capture_read("", sample->fd, &length, &(struct sink){check_call, &reading}, NULL), 0);
    assert_int_equal(reading.seed, writing.seed);
}

static void a_few_calls_come_back_however_they_alternate(void **state)
{
    write_and_read_back(*state, 3);
}

static void so_do_more_calls_than_a_chunk_can_know(void **state)
{
    write_and_read_back(*state, MAX_KNOWN_CALLS);
}

/* A tag, the call's number, 2 bytes of time, and the process and thread. */
static void a_rank_repeats_its_call_whatever_the_others_did(void **state)
{
    struct sample *sample = *state;

    define_ids(sample);
    for (uint64_t round = 1; round <= 3; round++) {
        for (sample->process = 1; sample->process <= 8; sample->process++) {
            uint64_t bytes = round * sample->process << 20;
            struct memory_record call = {LAYER_PTA,
                                         (int32_t)sample->process,
                                         bytes / round << 20,
                                         bytes / round,
                                         1,
                                         .totals = {true, bytes, bytes, bytes}};
            size_t before = capture_writer_pending(sample->writer);

            sample_push(sample, (struct record){RECORD_ALLOC, .memory = call});
            if (round > 1)
                assert_int_equal(capture_writer_pending(sample->writer) - before,
                                 1 + 2 + 2 + 1 + 2);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(a_few_calls_come_back_however_they_alternate),
        sample_test(so_do_more_calls_than_a_chunk_can_know),
        sample_test(a_rank_repeats_its_call_whatever_the_others_did),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
