#include "random_job.h"

#define SLOTS 24
#define STACKS 4 /* with stack 0 */
#define POOL_GRAIN 4096

const struct job_book job_books[JOB_BOOKS] = {
    {LAYER_HAL, 0}, {LAYER_HAL, 1}, {LAYER_PTA, 0}, {LAYER_TORCH_CPU, DEVICE_HOST}};

/* What a process really holds, whatever was recorded. */
struct image {
    uint32_t pid;
    bool ended;
    uint64_t sizes[LAYER_COUNT][SLOTS];
    struct pool_totals pool;
};

struct job {
    struct job_log *log;
    struct sample *sample;
    uint64_t *seed;
    struct image images[MAX_JOB_PROCESSES + 1]; /* by process id */
    uint32_t failing_process;                   /* or 0 */
    struct memory_record failing;
};

static uint64_t below(struct job *job, uint64_t limit)
{
    return sample_random(job->seed) % limit;
}

static void push(struct job *job, struct record record)
{
    record.time = job->sample->time;
    record.process = job->sample->process;
    record.tid = job->sample->tid;
    assert_in_range(job->log->count, 0, MAX_JOB_RECORDS - 1);
    job->log->items[job->log->count++] = record;
    sample_push(job->sample, record);
    job->sample->time += below(job, NS_PER_MS);
}

uint32_t job_process_id(const struct process *process)
{
    return (uint32_t)process->rank;
}

uint32_t job_stack_id(const struct summary *summary, const struct site *site)
{
    const struct stack *stack = dictionary_stack(&summary->dictionary, site->stack);

    return stack->depth ? (uint32_t)dictionary_frame(&summary->dictionary, *stack->frames)->address
                        : 0;
}

static struct image *start_process(struct job *job, uint32_t pid)
{
    uint32_t id = job->sample->process = ++job->sample->process_count;

    job->sample->tid = pid;
    push(job, (struct record){RECORD_PROCESS, .new_process = {.pid = pid, .rank = (int32_t)id}});
    job->images[id] = (struct image){pid, .pool.known = true};
    return &job->images[id];
}

/* A child frees host tensors that it never allocated. After an exec, addresses begin again. */
static void fork_exec_or_exit(struct job *job, struct image *image)
{
    uint64_t choice = below(job, 4);

    if (job->sample->process_count == MAX_JOB_PROCESSES ||
        job->sample->process == job->failing_process)
        return;
    if (choice < 2 || image == &job->images[1]) {
        struct image *child = start_process(job, 100 + job->sample->process_count);

        memcpy(child->sizes[LAYER_TORCH_CPU], image->sizes[LAYER_TORCH_CPU], sizeof(*child->sizes));
        return;
    }
    image->ended = true;
    push(job, (struct record){RECORD_PROCESS_END});
    if (choice == 2)
        start_process(job, image->pid);
}

static void update_pool(struct job *job, struct pool_totals *pool, uint64_t change)
{
    pool->active = pool->allocated += change;
    pool->reserved = MAX(below(job, 20) ? pool->reserved : 0, roundup(pool->allocated, POOL_GRAIN));
}

static uint64_t address_of(enum layer layer, uint64_t slot)
{
    return (uint64_t)(layer + 1) << 32 | slot << 12;
}

static void allocate_or_free(struct job *job, struct image *image, bool is_lost)
{
    struct job_book book = job_books[below(job, JOB_BOOKS)];
    uint64_t slot = below(job, SLOTS), *held = &image->sizes[book.layer][slot];
    struct record record = {
        *held ? RECORD_FREE : RECORD_ALLOC,
        .memory = {book.layer, book.device, address_of(book.layer, slot), *held}};
    struct memory_record *call = &record.memory;

    if (job->sample->process == job->failing_process && call->address == job->failing.address)
        return;
    *held = *held ? 0 : 1 + below(job, 1000);
    call->size = call->size ?: *held;
    call->stack = *held ? (uint32_t)below(job, STACKS) : 0;
    if (book.layer == LAYER_PTA) {
        update_pool(job, &image->pool, *held ?: -call->size);
        call->totals = image->pool;
        job->log->lost_pool_calls[job->sample->process] += is_lost;
    }
    push(job, is_lost ? (struct record){RECORD_LOSS, .loss = {1, job->sample->time}} : record);
}

static void advance_failing_free(struct job *job)
{
    job->sample->tid = FAILING_TID;
    if (job->failing_process) {
        job->sample->process = job->failing_process;
        job->failing_process = 0;
        push(job, (struct record){RECORD_FREE_FAILED, .memory = job->failing});
        return;
    }
    job->failing_process = job->sample->process;
    job->failing = (struct memory_record){
        LAYER_HAL, .address = address_of(LAYER_HAL, below(job, SLOTS)), .status = 1};
    push(job, (struct record){RECORD_FREE, .memory = job->failing});
}

static void act(struct job *job, bool loses_events)
{
    uint64_t choice = below(job, 200);

    job->sample->process = 1 + (uint32_t)below(job, job->sample->process_count);
    struct image *image = &job->images[job->sample->process];
    if (image->ended)
        return;
    job->sample->tid = image->pid + 1000 * (uint32_t)below(job, 2);
    if (choice < 1)
        fork_exec_or_exit(job, image);
    else if (choice < 5)
        push(job, (struct record){RECORD_RANGE_START, .mark = {STEP_MESSAGE}});
    else if (choice < 25)
        advance_failing_free(job);
    else
        allocate_or_free(job, image, loses_events && choice < 33);
}

void job_run(struct job_log *log, struct sample *sample, uint64_t *seed, bool loses_events)
{
    struct job job = {log, sample, seed};

    memset(log, 0, sizeof(*log));
    for (uint32_t stack = 1; stack < STACKS; stack++)
        sample_stack(sample, false, (uint32_t[]){sample_frame(sample, 0, stack, NULL, NULL, 0), 0});
    start_process(&job, 100);
    while (log->count < MAX_JOB_RECORDS - 2)
        act(&job, loses_events);
    if (job.failing_process)
        advance_failing_free(&job);
    sample_end(sample);
}
