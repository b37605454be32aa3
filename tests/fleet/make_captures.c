/*
 * Usage: make_captures FOLDER HOSTS STEPS ODD_RANK leak|peak
 * Writes what the tracers of one job would, and prints the job's step that each began with. The
 * hosts have the same pids, devices and addresses, and wrong clocks. The first is attached long
 * before the others, and every rank leaks a little, so its ranks end up highest without being odd.
 */
#include "base/error.h"
#include "capture/facts.h"
#include "capture/writer.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define RANKS 8
#define LAYERS 12
#define MIB (UINT64_C(1) << 20)
#define FIRST_STAMP UINT64_C(20260102030000)
#define JOB_WALL_NS UINT64_C(1767322800000000000)

/* Each is a stack of one line of train.py, which has the same number. */
enum line {
    LINE_COMMON_LEAK = 1,
    LINE_ODD,
    LINE_FIRST_LAYER
};

static struct {
    unsigned steps, odd_rank;
    bool odd_leaks;
} job;

struct host {
    unsigned number;
    struct capture_writer *writer;
    uint64_t time;
};

static uint64_t noise(uint64_t seed, uint64_t limit)
{
    return XXH3_64bits(&seed, sizeof(seed)) % limit;
}

static uint64_t step_length(unsigned step)
{
    return 900 * NS_PER_MS + noise(step, 200 * NS_PER_MS);
}

static void push(struct host *host, uint32_t process, struct record record)
{
    record.time = host->time;
    record.process = process;
    record.tid = process && record.kind != RECORD_PROCESS ? 100 + process : 0;
    if (capture_writer_push(host->writer, &record))
        errx(1, "%s", error_message());
}

static void call(struct host *host, uint32_t process, uint32_t line, uint64_t slot, uint64_t size)
{
    struct memory_record memory = {LAYER_HAL, size ? (int32_t)process - 1 : DEVICE_UNKNOWN,
                                   (slot * 64 + line) << 28, size, size ? line : 0};

    host->time += 1000;
    push(host, process, (struct record){size ? RECORD_ALLOC : RECORD_FREE, .memory = memory});
}

static void run_step(struct host *host, uint32_t process, unsigned step)
{
    bool is_odd = host->number * RANKS + process - 1 == job.odd_rank;

    push(host, process, (struct record){RECORD_RANGE_START, .mark = {"step start"}});
    call(host, process, LINE_COMMON_LEAK, step, 2 * MIB);
    if (is_odd)
        call(host, process, LINE_ODD, step, job.odd_leaks ? MIB / 16 : 64 * MIB);
    for (uint32_t i = 0; i < LAYERS; i++)
        call(host, process, LINE_FIRST_LAYER + i, 0, 4 * MIB);
    for (uint32_t i = 0; i < LAYERS; i++)
        call(host, process, LINE_FIRST_LAYER + i, 0, 0);
    if (is_odd && !job.odd_leaks)
        call(host, process, LINE_ODD, step, 0);
    push(host, process, (struct record){RECORD_RANGE_END});
}

static void begin(struct host *host, const struct start_record *start)
{
    push(host, 0, (struct record){RECORD_START, .start = start});
    push(host, 0, (struct record){RECORD_FACT, .fact = {FACT_RUN_ID, "made"}});
    for (uint32_t line = 1; line < LINE_FIRST_LAYER + LAYERS; line++) {
        struct python_frame_record frame = {line, "step", "train.py", line, 1};

        push(host, 0, (struct record){RECORD_PYTHON_FRAME, .python_frame = frame});
        push(host, 0,
             (struct record){RECORD_STACK, .stack = {line, false, 1, &line, PYTHON_WHOLE}});
    }
    for (uint32_t process = 1; process <= RANKS; process++) {
        struct process_record rank = {100 + process, 1,
                                      (int32_t)(host->number * RANKS + process - 1), true,
                                      "python train.py"};

        push(host, process, (struct record){RECORD_PROCESS, .new_process = rank});
    }
}

static void write_host(const char *folder, unsigned number)
{
    unsigned first_step = number ? 31 + number % 7 : 1;
    char name[32], path[4096];
    struct start_record start = {JOB_WALL_NS + noise(~(uint64_t)number, 8 * NS_PER_SECOND),
                                 FIRST_STAMP + number / 60 * 100 + number % 60, name,
                                 .stacks = true};

    for (unsigned step = 1; step < first_step; step++)
        start.wall_ns += step_length(step);
    snprintf(name, sizeof(name), "node%u", number);
    snprintf(path, sizeof(path), "%s/leaks_capture_%" PRIu64 ".mslk", folder, start.stamp);
    struct host host = {number,
                        capture_writer_open(open(path, O_RDWR | O_CREAT | O_EXCL, 0644), path)};
    if (!host.writer)
        errx(1, "%s", error_message());
    begin(&host, &start);
    for (uint64_t step = first_step, due = 0; step <= job.steps; due += step_length(step++)) {
        host.time = due + noise(step << 16 | number, 5 * NS_PER_MS);
        for (uint32_t process = 1; process <= RANKS; process++)
            run_step(&host, process, step);
    }
    push(&host, 0, (struct record){RECORD_END});
    if (capture_writer_close(host.writer))
        errx(1, "%s", error_message());
    printf("%s %u\n", name, first_step);
}

int main(int argc, char **argv)
{
    if (argc != 6)
        errx(2, "give FOLDER HOSTS STEPS ODD_RANK leak|peak");
    job.steps = strtoul(argv[3], NULL, 10);
    job.odd_rank = strtoul(argv[4], NULL, 10);
    job.odd_leaks = !strcmp(argv[5], "leak");
    for (unsigned host = 0; host < strtoul(argv[2], NULL, 10); host++)
        write_host(argv[1], host);
    return 0;
}
