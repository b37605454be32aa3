#include "sample_capture.h"

#include <sys/mman.h>
#include <unistd.h>

int sample_set_up_empty(void **state)
{
    struct sample *sample = calloc(1, sizeof(*sample));

    if (!sample)
        return -1;
    *state = sample;
    sample->fd = memfd_create("capture", 0);
    sample->writer = capture_writer_open(dup(sample->fd), "sample.mslk");
    return sample->writer ? 0 : -1;
}

int sample_set_up(void **state)
{
    struct start_record start = {.wall_ns = SAMPLE_WALL_NS, .stamp = SAMPLE_STAMP, .stacks = true};

    if (sample_set_up_empty(state))
        return -1;
    sample_push(*state, (struct record){RECORD_START, .start = &start});
    return 0;
}

int sample_tear_down(void **state)
{
    struct sample *sample = *state;
    int result = capture_writer_close(sample->writer);

    summary_free(sample->summary);
    close(sample->fd);
    free(sample);
    return result;
}

void sample_push(struct sample *sample, struct record record)
{
    record.time = sample->time;
    record.process = sample->process;
    record.tid = sample->tid;
    sample->time += SAMPLE_TICK_NS;
    assert_int_equal(capture_writer_push(sample->writer, &record), 0);
}

void sample_process(struct sample *sample, uint32_t pid, int32_t rank, const char *command)
{
    sample->process = ++sample->process_count;
    sample->tid = pid;
    sample_push(sample,
                (struct record){RECORD_PROCESS,
                                .new_process = {.pid = pid, .rank = rank, .command = command}});
}

/* Definitions take no time, so that a test can work out the times of its events. */
static void define(struct sample *sample, struct record record)
{
    record.time = sample->time;
    assert_int_equal(capture_writer_push(sample->writer, &record), 0);
}

uint32_t sample_module(struct sample *sample, const char *path)
{
    define(sample, (struct record){RECORD_MODULE, .module = {++sample->module_count, path}});
    return sample->module_count;
}

uint32_t sample_frame(struct sample *sample, uint32_t module, uint64_t address,
                      const char *function, const char *file, uint32_t line)
{
    uint32_t id = ++sample->frame_count;

    define(sample, (struct record){RECORD_FRAME, .frame = {id, module, address}});
    if (function)
        define(sample, (struct record){RECORD_SYMBOL,
                                       .symbol = {id, function, file, line, .offset = 0x12}});
    return id;
}

uint32_t sample_python_frame(struct sample *sample, const char *function, const char *file,
                             uint32_t line)
{
    define(sample, (struct record){RECORD_PYTHON_FRAME, .python_frame = {++sample->frame_count,
                                                                         function, file, line, 1}});
    return sample->frame_count;
}

static uint32_t define_stack(struct sample *sample, struct stack_record stack)
{
    stack.id = ++sample->stack_count;
    while (stack.frames[stack.depth])
        stack.depth++;
    define(sample, (struct record){RECORD_STACK, .stack = stack});
    return stack.id;
}

uint32_t sample_stack(struct sample *sample, bool cut, const uint32_t *frames)
{
    return define_stack(sample, (struct stack_record){.cut = cut, .frames = frames});
}

uint32_t sample_python_stack(struct sample *sample, enum python_part part, const uint32_t *frames)
{
    return define_stack(sample, (struct stack_record){.frames = frames, .python = part});
}

void sample_alloc(struct sample *sample, int32_t device, uint64_t address, uint64_t size,
                  uint32_t stack)
{
    struct memory_record call = {LAYER_HAL,         device, address, size, stack, .page = PAGE_HUGE,
                                 .owner_module = 33};

    sample_push(sample, (struct record){RECORD_ALLOC, .memory = call});
}

void sample_free(struct sample *sample, uint64_t address)
{
    sample_push(sample, (struct record){RECORD_FREE, .memory = {.address = address}});
}

void sample_free_failed(struct sample *sample, uint64_t address)
{
    sample_push(sample,
                (struct record){RECORD_FREE_FAILED, .memory = {.address = address, .status = 17}});
}

void sample_range_start(struct sample *sample, const char *message)
{
    sample_push(sample, (struct record){RECORD_RANGE_START, .mark = {message}});
}

void sample_range_end(struct sample *sample)
{
    sample_push(sample, (struct record){RECORD_RANGE_END});
}

void sample_label_start(struct sample *sample, const char *label, uint32_t stack)
{
    sample_push(sample, (struct record){RECORD_RANGE_START,
                                        .mark = {label, false, MARK_RECORD_FUNCTION, stack}});
}

void sample_label_end(struct sample *sample)
{
    sample_push(sample, (struct record){RECORD_RANGE_END, .mark.source = MARK_RECORD_FUNCTION});
}

void sample_python_sample(struct sample *sample, uint32_t stack)
{
    sample_push(sample, (struct record){RECORD_PYTHON_SAMPLE, .sampled_stack = stack});
}

void sample_end(struct sample *sample)
{
    sample->process = sample->tid = 0;
    sample_push(sample, (struct record){RECORD_END});
}

const struct summary *sample_summary(struct sample *sample, const struct filter *filter)
{
    struct summary_options options = {.step_on = NULL};

    if (filter)
        options.filter = *filter;
    return sample_summary_with(sample, options);
}

const struct summary *sample_summary_with(struct sample *sample, struct summary_options options)
{
    assert_int_equal(capture_writer_flush(sample->writer), 0);
    summary_free(sample->summary);
    sample->summary = summary_build("sample.mslk", sample->fd, &options, NULL);
    assert_non_null(sample->summary);
    return sample->summary;
}

uint64_t sample_random(uint64_t *seed)
{
    *seed ^= *seed << 13;
    *seed ^= *seed >> 7;
    *seed ^= *seed << 17;
    return *seed;
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is missing from:\n%s", part, text);
}

void assert_lacks(const char *text, const char *part)
{
    if (strstr(text, part))
        fail_msg("\"%s\" should not be in:\n%s", part, text);
}
