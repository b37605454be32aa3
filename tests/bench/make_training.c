/*
 * Usage: make_training PATH EVENTS LIVE_BLOCKS TENSORS_PER_STEP mstx|optimizer|none cpu|npu
 * Writes the capture of a made-up training loop, and prints its own count of what it did as JSON.
 * On an NPU the tensors come from torch_npu's pool, inside the HAL's segments.
 */
#include "base/array.h"
#include "base/error.h"
#include "base/units.h"
#include "capture/writer.h"
#include "ledger/step_plan.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#define PID 1000
#define STACKS 600
#define NATIVE_DEPTH 40
#define PYTHON_DEPTH 10
#define CHOICES 4 /* of frame, at each depth */
#define SEGMENT_SIZE (UINT64_C(20) << 20)

enum step_marks {
    BY_MSTX,
    BY_OPTIMIZER,
    UNMARKED,
    STEP_MARKS_COUNT
};

/* Of a transformer of width 128, as a caching allocator rounds them. */
static const uint64_t sizes[] = {512,   512,    512,    1536,   2048,   16384,
                                 65536, 196608, 262144, 524288, 786432, 2097152};

struct tensor {
    uint64_t address;
    uint32_t size_class, stack;
};

static struct capture_writer *writer;
static bool on_npu;
static uint64_t now, seed = 1, next_address = UINT64_C(0x12c000000000), segment_end;
static struct pool_totals totals = {.known = true};
static uint64_t events, allocations, frees, peak_bytes;
static ARRAY(uint64_t) cached[COUNT_OF(sizes)];
static ARRAY(struct tensor) activations, kept;

static uint64_t random_below(uint64_t limit)
{
    seed = seed * UINT64_C(6364136223846793005) + 1;
    return (seed >> 33) % limit;
}

static void check(bool is_fine)
{
    if (is_fine)
        return;
    fprintf(stderr, "make_training: %s\n", error_message());
    exit(1);
}

static void define(struct record record)
{
    check(!capture_writer_push(writer, &record));
}

static void push(struct record record)
{
    record.time = now += 1000 + random_below(UINT64_C(1000) << random_below(8));
    record.process = 1;
    record.tid = PID;
    events++;
    check(!capture_writer_push(writer, &record));
}

static void define_stacks(void)
{
    uint32_t frames[NATIVE_DEPTH + PYTHON_DEPTH];
    char name[32];

    define((struct record){RECORD_MODULE, .module = {1, "/opt/torch/lib/libtorch_cpu.so"}});
    for (uint32_t id = 1; id <= CHOICES * COUNT_OF(frames); id++) {
        snprintf(name, sizeof(name), "function_%u", id);
        if (id > CHOICES * NATIVE_DEPTH) {
            define((struct record){RECORD_PYTHON_FRAME,
                                   .python_frame = {id, name, "model.py", id, id}});
            continue;
        }
        define((struct record){RECORD_FRAME, .frame = {id, 1, 64 * (uint64_t)id}});
        define((struct record){RECORD_SYMBOL, .symbol = {id, name, "ops.cpp", id}});
    }
    for (uint32_t id = 1; id <= STACKS; id++) {
        for (uint32_t i = 0; i < COUNT_OF(frames); i++)
            frames[i] = 1 + CHOICES * i + (uint32_t)random_below(CHOICES);
        define((struct record){RECORD_STACK,
                               .stack = {id, false, COUNT_OF(frames), frames, PYTHON_WHOLE}});
    }
}

static uint64_t fresh_address(uint64_t size)
{
    if (on_npu && next_address + size > segment_end) {
        next_address = MAX(next_address, segment_end);
        segment_end = next_address + SEGMENT_SIZE;
        totals.reserved += SEGMENT_SIZE;
        push((struct record){RECORD_ALLOC,
                             .memory = {LAYER_HAL, 0, next_address, SEGMENT_SIZE, STACKS}});
    }
    next_address += size;
    return next_address - size;
}

static void call(enum record_kind kind, struct tensor tensor)
{
    uint64_t size = sizes[tensor.size_class];
    struct memory_record memory = {LAYER_TORCH_CPU, DEVICE_HOST, tensor.address, size};

    totals.active = totals.allocated += kind == RECORD_ALLOC ? size : -size;
    peak_bytes = MAX(peak_bytes, totals.allocated);
    if (on_npu)
        memory = (struct memory_record){LAYER_PTA, 0, tensor.address, size, .totals = totals};
    memory.stack = kind == RECORD_ALLOC ? tensor.stack : 0;
    push((struct record){kind, .memory = memory});
}

/* Like malloc, it does not hand out quite the same addresses in every step. */
static struct tensor allocate(uint32_t size_class, uint32_t stack)
{
    __auto_type spare = &cached[size_class];
    struct tensor tensor = {0, size_class, stack};

    if (spare->count) {
        size_t index = spare->count - 1 - random_below(MIN(spare->count, 2));

        tensor.address = spare->items[index];
        spare->items[index] = spare->items[--spare->count];
    } else {
        tensor.address = fresh_address(sizes[size_class]);
    }
    allocations++;
    call(RECORD_ALLOC, tensor);
    return tensor;
}

static void release(struct tensor tensor)
{
    frees++;
    call(RECORD_FREE, tensor);
    check(!array_push(&cached[tensor.size_class], tensor.address));
}

static struct tensor allocate_for(uint64_t operation)
{
    uint32_t stack = 2 + (uint32_t)(operation * 7 % (STACKS - 2));

    return allocate((uint32_t)(stack * UINT64_C(2654435761) >> 16) % COUNT_OF(sizes), stack);
}

static void mark(enum record_kind kind, enum mark_source source, const char *message)
{
    push((struct record){kind, .mark = {message, false, source}});
}

/* A third of the tensors last until the backward pass, and a few replace long-lived ones. */
static void run_step(uint64_t tensors, enum step_marks marks)
{
    if (marks == BY_MSTX)
        mark(RECORD_RANGE_START, MARK_MSTX, STEP_MESSAGE);
    for (uint64_t i = 0; i < tensors; i++) {
        if (i % 3 == 0) {
            check(!array_push(&activations, allocate_for(i)));
        } else if (i % 10 == 1 && kept.count) {
            struct tensor *old = &kept.items[random_below(kept.count)];

            release(*old);
            *old = allocate(old->size_class, old->stack);
        } else {
            release(allocate_for(i));
        }
    }
    while (activations.count)
        release(activations.items[--activations.count]);
    if (marks == BY_OPTIMIZER) {
        mark(RECORD_RANGE_START, MARK_RECORD_FUNCTION, "Optimizer.step#AdamW.step");
        mark(RECORD_RANGE_END, MARK_RECORD_FUNCTION, NULL);
    } else if (marks == BY_MSTX) {
        mark(RECORD_MARK, MARK_MSTX, "loss");
        mark(RECORD_RANGE_END, MARK_MSTX, NULL);
    }
}

static enum step_marks marks_named(const char *name)
{
    static const char *const names[] = {"mstx", "optimizer", "none"};
    enum step_marks marks = 0;

    while (marks < STEP_MARKS_COUNT && strcmp(name, names[marks]) != 0)
        marks++;
    return marks;
}

int main(int argc, char **argv)
{
    uint64_t wanted, live, tensors, steps = 0;

    if (argc != 7 || parse_integer(argv[2], UINT32_MAX, &wanted) ||
        parse_integer(argv[3], UINT32_MAX, &live) || parse_integer(argv[4], UINT32_MAX, &tensors) ||
        !tensors || marks_named(argv[5]) == STEP_MARKS_COUNT) {
        fputs("Usage: make_training PATH EVENTS LIVE_BLOCKS TENSORS_PER_STEP mstx|optimizer|none "
              "cpu|npu\n",
              stderr);
        return 2;
    }
    enum step_marks marks = marks_named(argv[5]);
    on_npu = !strcmp(argv[6], "npu");
    writer = capture_writer_open(open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0644), argv[1]);
    check(writer);
    define((struct record){
        RECORD_START, .start = &(struct start_record){.stamp = 20260101000000, .stacks = true}});
    define_stacks();
    define((struct record){RECORD_PROCESS, 0, 1, .new_process = {PID, 1, -1, false, "train"}});
    while (kept.count < live)
        check(!array_push(&kept, allocate((uint32_t)random_below(6), 1)));
    for (; events < wanted; steps++)
        run_step(tensors, marks);
    define((struct record){RECORD_END, now});
    check(!capture_writer_close(writer));
    printf("{\"events\": %" PRIu64 ", \"steps\": %" PRIu64 ", \"allocations\": %" PRIu64
           ", \"frees\": %" PRIu64 ", \"live_bytes\": %" PRIu64 ", \"peak_bytes\": %" PRIu64 "}\n",
           events, steps, allocations, frees, totals.allocated, peak_bytes);
    return 0;
}
