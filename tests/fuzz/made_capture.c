#include "made_capture.h"

#include "capture/facts.h"
#include "capture/writer.h"
#include "harness.h"
#include "rolling/fold.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#define MIB (UINT64_C(1) << 20)
#define SEGMENT_START (1024 * MIB)
#define TICK_NS (20 * NS_PER_MS)
#define SOURCE "def step():\n\tkeep()\n"

enum {
    STACK_TEMPORARY = 1,
    STACK_LEAK,
    STACK_NATIVE,
    STACK_PYTHON,
};

struct maker {
    struct sink sink;
    uint64_t time;
    uint32_t process;
};

static void push(struct maker *maker, struct record record)
{
    record.time = maker->time += maker->process ? TICK_NS : 0;
    record.process = maker->process;
    record.tid = maker->process ? 100 + maker->process : 0;
    require(!maker->sink.push(maker->sink.context, &record));
}

#define PUSH(...) push(maker, (struct record){__VA_ARGS__})

static void define_code(struct maker *maker)
{
    static const char *const names[] = {"aclrtMalloc", "aten::add", "PTA@model@weight",
                                        "aclrtMemcpy"};

    for (uint32_t i = 0; i < COUNT_OF(names); i++)
        PUSH(RECORD_NAME, .name = {i + 1, names[i]});
    PUSH(RECORD_MODULE, .module = {1, "/l/libop.so", "0a1b"});
    PUSH(RECORD_MODULE_SERIAL, .serial = 2);
    PUSH(RECORD_MODULE, .module = {2, "/l/libhccl.so"});
    PUSH(RECORD_FRAME, .frame = {1, 1, 0x40});
    PUSH(RECORD_FRAME, .frame = {2, 2, 0x80});
    PUSH(RECORD_PYTHON_FRAME, .python_frame = {3, "step", "t.py", 2, 1});
    PUSH(RECORD_PYTHON_FRAME, .python_frame = {4, "<module>", "t.py", 9, 1});
    PUSH(RECORD_SYMBOL, .symbol = {1, "get<int>", "op.h", 3, true});
    PUSH(RECORD_SYMBOL, .symbol = {1, "op::keep", "op.c", 12, false, 8});
    PUSH(RECORD_CALL_SITE, .call_site = {1, 5, "callq 0x10", "malloc"});
    PUSH(RECORD_SOURCE, .source = {"t.py", SOURCE_STORED, XXH3_64bits(SOURCE, strlen(SOURCE)),
                                   strlen(SOURCE), 0, SOURCE});
    PUSH(RECORD_SOURCE, .source = {"op.c", SOURCE_DENIED});
    PUSH(RECORD_STACK, .stack = {STACK_TEMPORARY, false, 3, (uint32_t[]){2, 3, 4}, PYTHON_WHOLE});
    PUSH(RECORD_STACK, .stack = {STACK_LEAK, false, 3, (uint32_t[]){2, 1, 4}, PYTHON_WHOLE});
    PUSH(RECORD_STACK, .stack = {STACK_NATIVE, true, 2, (uint32_t[]){2, 1}});
    PUSH(RECORD_STACK, .stack = {STACK_PYTHON, false, 2, (uint32_t[]){3, 4}, PYTHON_WHOLE});
}

static void begin(struct maker *maker, uint32_t segment, uint32_t processes)
{
    PUSH(RECORD_START,
         .start = &(struct start_record){UINT64_C(1700000000000000000), 20260102030405, "host",
                                         .stacks = true, .python_sample_ns = 5 * NS_PER_MS});
    PUSH(RECORD_SEGMENT, .serial = segment);
    PUSH(RECORD_FACT, .fact = {FACT_SOURCES, "true"});
    define_code(maker);
    for (maker->process = 1; maker->process <= processes; maker->process++) {
        PUSH(RECORD_PROCESS,
             .new_process = {100 + maker->process, 1, (int32_t)maker->process - 1, false, "job"});
        PUSH(RECORD_MAPPING, .mapping = {1, 0x1000, 0x2000, 0x1000});
    }
    maker->process = 1;
}

static void use_pool(struct maker *maker, uint64_t step)
{
    struct memory_record kept = {LAYER_PTA, 0, SEGMENT_START + (step + 4) * MIB, MIB, STACK_LEAK};
    struct memory_record brief = {LAYER_PTA,       0,          SEGMENT_START,    2 * MIB,
                                  STACK_TEMPORARY, .owner = 3, .requested = 2000};

    if (!step)
        PUSH(RECORD_ALLOC,
             .memory = {LAYER_HAL, 0, SEGMENT_START, 20 * MIB, STACK_NATIVE, .api = 1});
    brief.totals = (struct pool_totals){true, (step + 2) * MIB, 20 * MIB, (step + 2) * MIB};
    PUSH(RECORD_ALLOC, .memory = brief);
    PUSH(RECORD_ALLOC, .memory = kept);
    brief.totals.allocated -= MIB;
    brief.awaits_stream = step == 1;
    PUSH(RECORD_FREE, .memory = brief);
    if (brief.awaits_stream)
        PUSH(RECORD_REUSABLE, .memory = brief);
}

static void run_marked_step(struct maker *maker, uint64_t step)
{
    PUSH(RECORD_RANGE_START, .mark = {"step start"});
    PUSH(RECORD_MARK, .mark = {"phase"});
    PUSH(RECORD_PYTHON_SAMPLE, .sampled_stack = step % 2 ? STACK_PYTHON : 0);
    PUSH(RECORD_OPERATOR_START, .op = {OPERATOR_ATEN, 2});
    use_pool(maker, step);
    PUSH(RECORD_ACCESS, .access = {ACCESS_WRITE, false, SEGMENT_START + 4 * MIB, 64, 2});
    PUSH(RECORD_LAUNCH, .launch = {16, 1, 8, "Add"});
    PUSH(RECORD_OPERATOR_END, .op = {OPERATOR_ATEN, 2});
    PUSH(RECORD_RANGE_END);
}

static void run_out_of_memory(struct maker *maker)
{
    PUSH(RECORD_DEVICE_MEMORY, .device_memory = {0, 64 * MIB, MIB});
    PUSH(RECORD_ALLOC_FAILED, .memory = {LAYER_HAL, 0, 0, 12 * MIB, STACK_NATIVE, .status = 6});
    PUSH(RECORD_OOM, .oom = {LAYER_PTA, 0, 12 * MIB, false, maker->time, STACK_LEAK, 1});
}

static void run_marked(struct maker *maker)
{
    PUSH(RECORD_RUNTIME_INIT);
    for (uint64_t step = 0; step < 7; step++)
        for (maker->process = 1; maker->process <= (step < 4 ? 2 : 1); maker->process++)
            run_marked_step(maker, step);
    maker->process = 1;
    run_out_of_memory(maker);
    PUSH(RECORD_RUNTIME_FINALIZE);
    PUSH(RECORD_PROCESS_END);
}

static void run_unmarked(struct maker *maker, bool has_optimizer)
{
    for (uint64_t step = 0; step < 14; step++) {
        use_pool(maker, step);
        if (!has_optimizer)
            continue;
        PUSH(RECORD_RANGE_START,
             .mark = {"Optimizer.step#SGD.step", false, MARK_RECORD_FUNCTION, STACK_PYTHON});
        PUSH(RECORD_RANGE_END, .mark = {.source = MARK_RECORD_FUNCTION});
    }
}

static void run_host(struct maker *maker)
{
    struct memory_record pages = {LAYER_HEAP, DEVICE_HOST,  MIB,
                                  MIB,        STACK_NATIVE, .form = FORM_MAPPED};

    PUSH(RECORD_ALLOC, .memory = pages);
    pages.address += pages.size = 4096;
    PUSH(RECORD_FREE, .memory = pages);
    PUSH(RECORD_FREE_FAILED, .memory = pages);
    PUSH(RECORD_FREE, .memory = pages);
    for (uint64_t i = 1; i <= 6; i++) {
        PUSH(RECORD_ALLOC, .memory = {LAYER_HEAP, DEVICE_HOST, 4096 + i, 1, .unsampled = true});
        PUSH(RECORD_ALLOC,
             .memory = {LAYER_HEAP, DEVICE_HOST, 8192 + i, 1, STACK_TEMPORARY, .stack_odds = 3});
        PUSH(RECORD_STEP_CALL);
        PUSH(RECORD_ALLOC, .memory = {LAYER_HEAP, DEVICE_HOST, 64 * i, 64, STACK_LEAK});
        PUSH(RECORD_PROCESS_SAMPLE, .process_sample = {900 * MIB, i * 90 * MIB, MIB, i, 9});
        PUSH(RECORD_SYSTEM_SAMPLE, .system_sample = {900 * MIB, i * MIB});
    }
    PUSH(RECORD_FREE, .memory = {LAYER_HEAP, DEVICE_HOST, 64});
    PUSH(RECORD_FREE_FAILED, .memory = {LAYER_HEAP, DEVICE_HOST, 64, .status = 1});
    PUSH(RECORD_REGION, .region = {true, 0x1000, 0x2000, "r-xp", "/l/libop.so"});
    PUSH(RECORD_SCAN, .scan = {1000, MIB});
    PUSH(RECORD_UNREACHABLE, .unreachable = {128});
    PUSH(RECORD_LOSS, .loss = {3, 1});
    PUSH(RECORD_GAP, .gap = {101, 1, 1, true});
    PUSH(RECORD_NOTICE, .notice = {"A notice."});
    PUSH(RECORD_OOM_KILL);
    maker->process = 0;
    PUSH(RECORD_MARKER);
    PUSH(RECORD_FACT, .fact = {FACT_HOST_HEAP, "0"});
    PUSH(RECORD_FACT, .fact = {FACT_SAMPLE_STACKS, "8"});
    PUSH(RECORD_FACT, .fact = {FACT_SAMPLE_PERIOD, "1000000000"});
    maker->process = 1;
}

static void run_timed(struct maker *maker)
{
    PUSH(RECORD_ALLOC, .memory = {LAYER_HAL, 0, 7, 2 * MIB, STACK_NATIVE, .form = FORM_HANDLE});
    for (enum virtual_call call = 0; call < VIRTUAL_CALL_COUNT; call++)
        PUSH(RECORD_VIRTUAL, .virtual_memory = {call, 0, 64 * MIB * (call != VIRTUAL_UNRESERVE),
                                                2 * MIB, 7, STACK_NATIVE});
    PUSH(RECORD_VIRTUAL, .virtual_memory = {VIRTUAL_MAP, 0, 96 * MIB, 2 * MIB, 7, STACK_NATIVE});
    PUSH(RECORD_FREE, .memory = {LAYER_HAL, 0, 7, .form = FORM_HANDLE});
    PUSH(RECORD_FREE_FAILED, .memory = {LAYER_HAL, 0, 7, .form = FORM_HANDLE, .status = 1});
    for (enum api_category category = 0; category < API_CATEGORY_COUNT; category++) {
        PUSH(category % 2 ? RECORD_RANGE_END : RECORD_RANGE_START, .mark = {"step start"});
        PUSH(RECORD_API_CALL,
             .api = {4, category, .start = maker->time, .correlation = category + 1,
                     .stack = STACK_LEAK, .bytes = MIB, .direction = COPY_HOST_TO_DEVICE});
    }
    maker->process = 0;
    PUSH(RECORD_FACT, .fact = {FACT_API, API_USUAL});
    PUSH(RECORD_FACT, .fact = {FACT_API_COST, "900 300"});
    maker->process = 1;
}

static int push_to_writer(void *writer, const struct record *record)
{
    return capture_writer_push(writer, record);
}

static void run_after_cut(struct maker *second)
{
    int fd = memfd_create("first segment", 0);
    struct capture_writer *writer = capture_writer_open(dup(fd), "first segment");
    struct maker first = {{push_to_writer, writer}};
    static atomic_bool abandoned;

    begin(&first, 1, 1);
    run_host(&first);
    run_timed(&first);
    for (uint64_t step = 0; step < 4; step++)
        run_marked_step(&first, step);
    push(&first, (struct record){RECORD_FREE, .memory = {LAYER_PTA, 0, SEGMENT_START + 5 * MIB,
                                                         .awaits_stream = true}});
    push(&first, (struct record){RECORD_CUT});
    require(!capture_writer_close(writer));
    require(!fold_segment("first segment", fd, (uint64_t)lseek(fd, 0, SEEK_END), &abandoned,
                          &second->sink));
    close(fd);
    second->time = first.time;
    for (uint64_t step = 4; step < 7; step++)
        run_marked_step(second, step);
    run_out_of_memory(second);
}

void made_job_push(enum made_job job, struct sink sink)
{
    struct maker maker = {sink};

    if (job == MADE_ROLLED)
        begin(&maker, 2, 0); /* its process is among what the first segment hands on */
    else
        begin(&maker, 1, job == MADE_MARKED ? 2 : 1);
    if (job == MADE_MARKED)
        run_marked(&maker);
    else if (job == MADE_HOST)
        run_host(&maker);
    else if (job == MADE_TIMED)
        run_timed(&maker);
    else if (job == MADE_ROLLED)
        run_after_cut(&maker);
    else
        run_unmarked(&maker, job == MADE_OPTIMIZER);
    maker.process = 0;
    push(&maker, (struct record){RECORD_END});
}

void made_job_write(enum made_job job, int fd)
{
    struct capture_writer *writer = capture_writer_open(fd, "a made capture");

    require(writer);
    made_job_push(job, (struct sink){push_to_writer, writer});
    require(!capture_writer_close(writer));
}

void made_capture_ensure(void)
{
    if (access(MADE_CAPTURE, F_OK))
        made_job_write(MADE_MARKED, fuzz_create(MADE_CAPTURE));
}
