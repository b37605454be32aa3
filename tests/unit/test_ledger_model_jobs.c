/* Random jobs, read whole, between two times, live and from segments, against a recount of a log.
 */
#include "ledger/carry.h"
#include "random_job.h"
#include "sample_rolled.h"

#define SEEDS 12
#define CHECKPOINTS 4
#define SEGMENTS 5
#define NEVER UINT64_MAX
#define ANY (-1)

struct window {
    uint64_t from, to;
};

struct choice {
    uint32_t process;
    enum layer layer;
    int32_t device;
    int64_t stack;
};

struct figures {
    uint64_t allocations, frees, inconsistencies, live_blocks, live_bytes;
};

static struct job_log history;
static const struct record *ends[MAX_JOB_RECORDS]; /* of each allocation's block, or NULL */

static bool is_at_address_of(const struct record *record, const struct record *other)
{
    return record->process == other->process && record->memory.layer == other->memory.layer &&
           record->memory.address == other->memory.address;
}

static bool ends_a_block(const struct record *record)
{
    return record->kind == RECORD_ALLOC ||
           (record->kind == RECORD_FREE && record->tid != FAILING_TID);
}

static void find_ends(void)
{
    for (size_t i = 0; i < history.count; i++) {
        ends[i] = NULL;
        for (size_t j = i + 1;
             history.items[i].kind == RECORD_ALLOC && !ends[i] && j < history.count; j++)
            if (ends_a_block(&history.items[j]) &&
                is_at_address_of(&history.items[j], &history.items[i]))
                ends[i] = &history.items[j];
    }
}

static bool is_chosen(const struct record *record, struct choice choice, struct window window)
{
    const struct memory_record *call = &record->memory;

    return record->process == choice.process && call->layer == choice.layer &&
           (choice.device == ANY_DEVICE || call->device == choice.device) &&
           (choice.stack == ANY || call->stack == choice.stack) && record->time >= window.from &&
           record->time <= window.to;
}

static struct figures recount(struct choice choice, struct window window)
{
    struct figures figures = {0};

    array_for_each (record, &history) {
        if (record->kind != RECORD_ALLOC || !is_chosen(record, choice, window))
            continue;
        const struct record *end = ends[record - history.items];
        bool is_live = !end || end->time > window.to;
        figures.allocations++;
        figures.frees += !is_live && end->kind == RECORD_FREE;
        figures.inconsistencies += !is_live && end->kind == RECORD_ALLOC;
        figures.live_blocks += is_live;
        figures.live_bytes += is_live ? record->memory.size : 0;
    }
    return figures;
}

/* The window, cut at the first moment at which the most was live. */
static struct window until_peak(struct choice choice, struct window window)
{
    struct window best = {NEVER};
    uint64_t peak = 0;

    array_for_each (record, &history) {
        struct window so_far = {window.from, record->time};

        if (record->kind != RECORD_ALLOC || !is_chosen(record, choice, window))
            continue;
        uint64_t bytes = recount(choice, so_far).live_bytes;
        best = bytes > peak ? so_far : best;
        peak = MAX(peak, bytes);
    }
    return best;
}

static void check_pool(const struct pool *pool, struct choice choice, struct window window)
{
    struct pool_totals last = {0};
    uint64_t peak = 0;

    array_for_each (record, &history) {
        if (ends_a_block(record) && is_chosen(record, choice, (struct window){0, window.to})) {
            last = record->memory.totals;
            peak = MAX(peak, record->time >= window.from ? last.reserved : 0);
        }
    }
    assert_int_equal(pool->allocated_bytes, last.allocated);
    assert_int_equal(pool->reserved_bytes, last.reserved);
    assert_int_equal(pool->peak_reserved_bytes, peak);
    /* A lost free shows once in the totals, and again as its address is handed out. */
    assert_in_range(pool->disagreements, 0, 2 * history.lost_pool_calls[choice.process]);
}

static void check_book(const struct summary *summary, const struct book *book, struct choice choice,
                       struct window window)
{
    static const struct book empty;
    struct figures expected = recount(choice, window);
    struct window peak = until_peak(choice, window);
    uint64_t in_sites = 0;

    book = book ?: &empty;
    assert_int_equal(book->allocations, expected.allocations);
    assert_int_equal(book->frees, expected.frees);
    assert_int_equal(book->inconsistencies, expected.inconsistencies);
    assert_int_equal(book->live_blocks, expected.live_blocks);
    assert_int_equal(book->live_bytes, expected.live_bytes);
    assert_int_equal(book->peak_bytes, recount(choice, peak).live_bytes);
    if (choice.layer == LAYER_PTA)
        check_pool(&book->pool, choice, window);
    array_for_each (site, &book->sites) {
        choice.stack = job_stack_id(summary, *site);
        assert_int_equal((*site)->allocations, recount(choice, window).allocations);
        assert_int_equal((*site)->live_bytes, recount(choice, window).live_bytes);
        assert_int_equal((*site)->bytes_at_peak, recount(choice, peak).live_bytes);
        in_sites += (*site)->live_bytes;
    }
    assert_int_equal(in_sites, expected.live_bytes);
}

/* These name no device, so only their sum over a layer is certain. */
static void check_strays(const struct process *process, struct choice choice, struct window window)
{
    uint64_t unmatched = 0, failed = 0;

    array_for_each (record, &history) {
        unmatched += record->kind == RECORD_FREE && ends_a_block(record) &&
                     is_chosen(record, choice, window);
        failed += record->kind == RECORD_FREE_FAILED && is_chosen(record, choice, window);
        const struct record *end = ends[record - history.items];
        unmatched -= end && end->kind == RECORD_FREE && is_chosen(end, choice, window);
    }
    array_for_each (book, &process->books) {
        unmatched -= (*book)->layer == choice.layer ? (*book)->unmatched_frees : 0;
        failed -= (*book)->layer == choice.layer ? (*book)->failed : 0;
    }
    assert_int_equal(unmatched, 0);
    assert_int_equal(failed, 0);
}

static void check_process(const struct summary *summary, const struct process *process,
                          struct window window)
{
    uint32_t id = job_process_id(process);

    for (const struct job_book *book = job_books; book < job_books + JOB_BOOKS; book++) {
        check_book(summary, process_find_book(process, book->layer, book->device),
                   (struct choice){id, book->layer, book->device, ANY}, window);
        check_strays(process, (struct choice){id, book->layer, ANY_DEVICE, ANY}, window);
    }
}

static uint64_t count_records(enum record_kind kind, uint64_t to)
{
    uint64_t count = 0;

    array_for_each (record, &history)
        if (record->kind == kind && record->time <= to)
            count += kind == RECORD_LOSS ? record->loss.events : 1;
    return count;
}

static void check_summary(const struct summary *summary, struct window window)
{
    const struct dropped *dropped = ledger_dropped(summary->ledger);

    assert_int_equal(summary->processes.count + dropped->processes,
                     count_records(RECORD_PROCESS, window.to));
    assert_int_equal(summary->totals.lost_events, count_records(RECORD_LOSS, window.to));
    array_for_each (process, &summary->processes)
        check_process(summary, *process, window);
}

static void for_each_job(void (*check)(struct sample *sample, uint64_t *seed))
{
    uint64_t seeds = strtoul(getenv("SEEDS") ?: "0", NULL, 10) ?: SEEDS;

    for (uint64_t number = 1; number <= seeds; number++) {
        uint64_t seed = number * 0x9e3779b97f4a7c15;
        struct sample *sample;

        assert_int_equal(sample_set_up((void **)&sample), 0);
        job_run(&history, sample, &seed, number % 3);
        find_ends();
        check(sample, &seed);
        assert_int_equal(sample_tear_down((void **)&sample), 0);
    }
}

static void check_whole(struct sample *sample, uint64_t *seed __attribute__((unused)))
{
    const struct summary *summary = sample_summary(sample, NULL);

    check_summary(summary, (struct window){0, NEVER});
    assert_int_equal(summary_is_complete(summary), !count_records(RECORD_LOSS, NEVER));
}

static void check_windows(struct sample *sample, uint64_t *seed)
{
    for (int i = 0; i < CHECKPOINTS; i++) {
        size_t last = sample_random(seed) % history.count, first = sample_random(seed) % (last + 1);
        struct window window = {i % 2 ? history.items[first].time : 0, history.items[last].time};
        struct filter filter = {.from = {i % 2 ? "from" : NULL, .time = window.from},
                                .to = {"to", .time = window.to}};

        check_summary(sample_summary(sample, &filter), window);
    }
}

static void check_segments(struct sample *sample, uint64_t *seed __attribute__((unused)))
{
    struct rolled rolled;

    roll_sample(&rolled, sample, SEGMENTS);
    assert_in_range(rolled.count, 2, SEGMENTS);
    for (size_t first = 0; first < rolled.count; first++) {
        struct summary *summary = rolled_summary(&rolled, first);

        check_summary(summary, (struct window){0, NEVER});
        summary_free(summary);
    }
    rolled_release(&rolled);
}

static void check_live_books(const struct process *process, uint64_t now)
{
    for (const struct job_book *kind = job_books; kind < job_books + JOB_BOOKS; kind++) {
        const struct book *book = process_find_book(process, kind->layer, kind->device);
        struct choice choice = {process->id, kind->layer, kind->device, ANY};

        assert_int_equal(book ? book->live_bytes : 0,
                         recount(choice, (struct window){0, now}).live_bytes);
    }
}

/* It has one pass, so it cannot know that a free will fail until it has. */
static void check_live(struct sample *sample __attribute__((unused)), uint64_t *seed)
{
    struct ledger *ledger = ledger_new(&(struct ledger_options){.forgets_ended = true});
    bool is_failing = false;

    array_for_each (record, &history) {
        assert_int_equal(ledger_push(ledger, record), 0);
        is_failing = record->tid == FAILING_TID ? record->kind == RECORD_FREE : is_failing;
        if (is_failing || sample_random(seed) % 16)
            continue;
        for (uint32_t id = 1; id <= ledger_process_count(ledger); id++)
            if (ledger_process(ledger, id))
                check_live_books(ledger_process(ledger, id), record->time);
    }
    assert_int_equal(ledger_totals(ledger).lost_events, count_records(RECORD_LOSS, NEVER));
    ledger_free(ledger);
}

static void a_whole_job_agrees_with_a_recount(void **state __attribute__((unused)))
{
    for_each_job(check_whole);
}

static void so_does_any_window_of_time(void **state __attribute__((unused)))
{
    for_each_job(check_windows);
}

static void so_do_its_last_segments_however_many_were_dropped(void **state __attribute__((unused)))
{
    for_each_job(check_segments);
}

static void so_do_live_books_at_any_moment(void **state __attribute__((unused)))
{
    for_each_job(check_live);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_whole_job_agrees_with_a_recount),
        cmocka_unit_test(so_does_any_window_of_time),
        cmocka_unit_test(so_do_its_last_segments_however_many_were_dropped),
        cmocka_unit_test(so_do_live_books_at_any_moment),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
