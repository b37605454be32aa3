/* Random histories, against a model that recounts everything after each call. */
#include "sample_capture.h"

#define PROCESSES 2
#define DEVICES 2
#define STACKS 5 /* with stack 0 */
#define ADDRESSES 48
#define CALLS 4000
#define SEEDS 20
#define FAILING_TID 999

struct model_block {
    uint64_t size; /* 0 if the address is free */
    int32_t device;
    uint32_t stack, step;
};

struct model_book {
    uint64_t allocations, frees, inconsistencies, peak, at_peak[STACKS];
    uint64_t allocated_in[CALLS], live_after[CALLS], freed_in[CALLS]; /* by step */
};

struct model {
    struct model_block blocks[ADDRESSES];
    struct model_book books[DEVICES];
    uint32_t steps, open_step;
    uint64_t unmatched, failed;
    uint64_t failing_address; /* of a free that has begun and will fail, or 0 */
};

#define ANY (-1)

static uint64_t live_bytes(const struct model *model, int32_t device, int64_t stack, int64_t step)
{
    uint64_t bytes = 0;

    for (const struct model_block *block = model->blocks; block < model->blocks + ADDRESSES;
         block++)
        if (block->device == device && (stack == ANY || block->stack == stack) &&
            (step == ANY || block->step == step))
            bytes += block->size;
    return bytes;
}

static void allocate(struct sample *sample, struct model *model, uint64_t address, uint64_t *seed)
{
    struct model_block *block = &model->blocks[address];

    model->books[block->device].inconsistencies += block->size > 0;
    model->books[block->device].freed_in[model->open_step] += block->size;
    block->size = 1 + sample_random(seed) % 1000;
    block->device = (int32_t)(sample_random(seed) % DEVICES);
    block->stack = sample_random(seed) % STACKS;
    block->step = model->open_step;
    sample_alloc(sample, block->device, address, block->size, block->stack);

    struct model_book *book = &model->books[block->device];
    book->allocations++;
    book->allocated_in[block->step] += block->size;
    if (live_bytes(model, block->device, ANY, ANY) <= book->peak)
        return;
    book->peak = live_bytes(model, block->device, ANY, ANY);
    for (uint32_t stack = 0; stack < STACKS; stack++)
        book->at_peak[stack] = live_bytes(model, block->device, stack, ANY);
}

static void release(struct sample *sample, struct model *model, uint64_t address)
{
    struct model_block *block = &model->blocks[address];

    sample_free(sample, address);
    model->books[block->device].frees += block->size > 0;
    model->books[block->device].freed_in[model->open_step] += block->size;
    model->unmatched += !block->size;
    block->size = 0;
}

/* Other calls fall between the two halves, and the model's blocks know nothing of either. */
static void advance_failing_free(struct sample *sample, struct model *model, uint64_t address)
{
    sample->tid = FAILING_TID;
    if (model->failing_address) {
        sample_free_failed(sample, model->failing_address);
        model->failed++;
        model->failing_address = 0;
    } else {
        sample_free(sample, address);
        model->failing_address = address;
    }
}

static void close_step(struct model *model)
{
    for (int32_t device = 0; device < DEVICES; device++)
        model->books[device].live_after[model->open_step] =
            live_bytes(model, device, ANY, model->open_step);
    model->open_step = 0;
}

static void make_call(struct sample *sample, struct model *model, uint64_t *seed)
{
    uint64_t choice = sample_random(seed) % 100,
             address = 1 + sample_random(seed) % (ADDRESSES - 1);

    sample->tid = 1;
    if (choice < 45) {
        allocate(sample, model, address, seed);
    } else if (choice < 90) {
        release(sample, model, address);
    } else if (choice < 95) {
        advance_failing_free(sample, model, address);
    } else if (choice < 98) {
        sample_range_start(sample, "step start");
        close_step(model);
        model->open_step = ++model->steps;
    } else {
        sample_range_end(sample);
        close_step(model);
    }
}

static void check_site(const struct site *site, const struct model *model)
{
    int32_t device = site->book->device;
    uint32_t steps = 0;

    assert_int_equal(site->live_bytes, live_bytes(model, device, site->stack, ANY));
    assert_int_equal(site->bytes_at_peak, model->books[device].at_peak[site->stack]);
    for (uint32_t step = 1; step <= model->steps; step++)
        steps += live_bytes(model, device, site->stack, step) > 0;
    assert_int_equal(site->live_steps, steps);
}

static void check_book(const struct book *book, const struct model *model)
{
    const struct model_book *expected = &model->books[book->device];
    size_t rows = 0;

    assert_int_equal(book->allocations, expected->allocations);
    assert_int_equal(book->frees, expected->frees);
    assert_int_equal(book->inconsistencies, expected->inconsistencies);
    assert_int_equal(book->live_bytes, live_bytes(model, book->device, ANY, ANY));
    assert_int_equal(book->peak_bytes, expected->peak);
    assert_int_equal(book->sites.count, STACKS);
    array_for_each (site, &book->sites)
        check_site(*site, model);
    for (uint32_t step = 1; step <= model->steps; step++)
        rows += expected->allocated_in[step] || expected->freed_in[step];
    assert_int_equal(book->steps.rows.count, rows);
    array_for_each (row, &book->steps.rows) {
        assert_int_equal(row->turnover.allocated, expected->allocated_in[row->step]);
        assert_int_equal(row->turnover.freed, expected->freed_in[row->step]);
        assert_int_equal(row->not_freed_in_step, expected->live_after[row->step]);
        assert_int_equal(row->never_freed, live_bytes(model, book->device, ANY, row->step));
    }
}

static void check_process(const struct process *process, const struct model *model)
{
    uint64_t unmatched = 0, failed = 0;

    assert_int_equal(steps_count(&process->steps), model->steps);
    assert_int_equal(process->books.count, DEVICES + 1);
    array_for_each (book, &process->books) {
        unmatched += (*book)->unmatched_frees;
        failed += (*book)->failed;
        if ((*book)->device != DEVICE_UNKNOWN)
            check_book(*book, model);
    }
    assert_int_equal(unmatched, model->unmatched);
    assert_int_equal(failed, model->failed);
}

static void run_history(struct sample *sample, uint64_t seed)
{
    static struct model models[PROCESSES];

    memset(models, 0, sizeof(models));
    for (uint32_t stack = 1; stack < STACKS; stack++)
        sample_stack(sample, false, (uint32_t[]){sample_frame(sample, 0, stack, NULL, NULL, 0), 0});
    for (uint32_t i = 0; i < PROCESSES; i++)
        sample_process(sample, 41, -1, "the same pid and addresses");
    for (int call = 0; call < CALLS; call++) {
        sample->process = 1 + sample_random(&seed) % PROCESSES;
        make_call(sample, &models[sample->process - 1], &seed);
    }
    for (uint32_t i = 0; i < PROCESSES; i++) {
        sample->process = i + 1;
        if (models[i].failing_address)
            advance_failing_free(sample, &models[i], 0);
        close_step(&models[i]);
    }
    sample_push(sample, (struct record){RECORD_PROCESS_END});

    const struct summary *summary = sample_summary(sample, NULL);
    for (uint32_t i = 0; i < PROCESSES; i++)
        check_process(summary->processes.items[i], &models[i]);
}

static void the_ledger_agrees_with_a_naive_model(void **state)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        assert_int_equal(sample_set_up(state), 0);
        run_history(*state, seed * 0x9e3779b97f4a7c15);
        assert_int_equal(sample_tear_down(state), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_ledger_agrees_with_a_naive_model)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
