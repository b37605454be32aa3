#include "made_job.h"

#include "ledger/step_plan.h"

uint32_t made_line(struct sample *sample, uint32_t line)
{
    uint32_t frame = sample_python_frame(sample, "step", "/job/train.py", line);

    return sample_python_stack(sample, PYTHON_WHOLE, (uint32_t[]){frame, 0});
}

void made_late_process(struct sample *sample, uint32_t pid)
{
    sample->process = ++sample->process_count;
    sample->tid = pid;
    sample_push(sample,
                (struct record){RECORD_PROCESS,
                                .new_process = {.pid = pid, .rank = -1, .attached_late = true}});
}

void made_step_start(struct sample *sample)
{
    sample_range_start(sample, STEP_MESSAGE);
}

void made_segment(struct made_pool *pool, uint64_t address, uint64_t size)
{
    pool->reserved += size;
    sample_alloc(pool->sample, 0, address, size, 0);
}

static void push_call(const struct made_pool *pool, enum record_kind kind, uint64_t address,
                      uint64_t size, uint32_t stack)
{
    struct memory_record call = {pool->layer, 0, address, size, stack};

    if (!pool->lacks_totals)
        call.totals = (struct pool_totals){true, pool->allocated, pool->reserved, pool->allocated};
    sample_push(pool->sample, (struct record){kind, .memory = call});
}

void made_tensor(struct made_pool *pool, uint64_t address, uint64_t size, uint32_t stack)
{
    pool->allocated += size;
    push_call(pool, RECORD_ALLOC, address, size, stack);
}

void made_release(struct made_pool *pool, uint64_t address, uint64_t size)
{
    pool->allocated -= size;
    push_call(pool, RECORD_FREE, address, size, 0);
}

void made_oom(struct sample *sample, enum layer layer, uint64_t size, uint32_t stack)
{
    sample_push(sample,
                (struct record){RECORD_OOM, .oom = {layer, 0, size, .failed_at = sample->time,
                                                    .stack = stack}});
}

void made_device_memory(struct sample *sample, uint64_t total, uint64_t free)
{
    sample_push(sample, (struct record){RECORD_DEVICE_MEMORY, .device_memory = {0, total, free}});
}

const char *made_view(const struct sample *sample, const char *name, enum notation notation,
                      struct holder_options options)
{
    static char text[1 << 16];
    FILE *out = fmemopen(text, sizeof(text), "w");
    struct view_request request = {
        out,      out,         sample->summary, &(struct view_options){.holders = options},
        notation, .width = 400};

    assert_non_null(out);
    int result = view_by_name(name)->write(&request);
    assert_int_equal(fclose(out), 0);
    return result ? NULL : text;
}
