/*
 * Usage: make_capture PATH EVENTS SITES
 * Writes the capture of a made-up job of four ranks, and prints rank 0's peak in its pool, which
 * lasts for one event.
 */
#include "base/error.h"
#include "base/units.h"
#include "capture/writer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define RANKS 4
#define LIBRARIES 5
#define SLOTS 2048
#define STEPS 40
#define DEPTH 24
#define PAGE UINT64_C(4096)
#define SPIKE (UINT64_C(20) << 30)

struct rank {
    struct memory_record live[SLOTS]; /* a size of 0 is an empty slot */
    uint64_t next_address, pool_bytes, peak;
};

static struct capture_writer *writer;
static struct rank ranks[RANKS];
static uint64_t now, seed = 1;

static uint64_t random_below(uint64_t limit)
{
    seed = seed * UINT64_C(6364136223846793005) + 1;
    return (seed >> 33) % limit;
}

static void check(bool is_fine)
{
    if (is_fine)
        return;
    fprintf(stderr, "make_capture: %s\n", error_message());
    exit(1);
}

static void push(struct record record)
{
    record.time = now;
    check(!capture_writer_push(writer, &record));
}

/* Each site has a native frame of its own, under Python frames that many sites share. */
static void define_sites(uint32_t sites)
{
    uint32_t frames[DEPTH];
    char text[64];

    for (uint32_t id = 1; id <= LIBRARIES; id++) {
        snprintf(text, sizeof(text), "/opt/job/libpart%u.so", id);
        push((struct record){RECORD_MODULE, .module = {id, text}});
    }
    for (uint32_t id = 1; id <= 4 * DEPTH; id++) {
        snprintf(text, sizeof(text), "layer_%u", id);
        push((struct record){RECORD_PYTHON_FRAME, .python_frame = {id, text, "model.py", id, id}});
    }
    for (uint32_t id = 1; id <= sites; id++) {
        frames[0] = 4 * DEPTH + id;
        snprintf(text, sizeof(text), "kernel_%u", id);
        push((struct record){RECORD_FRAME,
                             .frame = {frames[0], id % LIBRARIES + 1, 64 * (uint64_t)id}});
        push((struct record){RECORD_SYMBOL, .symbol = {frames[0], text, "kernels.c", id}});
        for (uint32_t i = 1; i < DEPTH; i++)
            frames[i] = 4 * i + (i < 6 ? id >> (2 * i) & 3 : 0);
        push((struct record){RECORD_STACK, .stack = {id, false, DEPTH, frames, PYTHON_WHOLE}});
    }
}

static void call(uint32_t process, enum record_kind kind, struct memory_record block)
{
    struct rank *rank = &ranks[process - 1];

    if (block.layer == LAYER_PTA)
        rank->pool_bytes += kind == RECORD_ALLOC ? block.size : -block.size;
    rank->peak = MAX(rank->peak, rank->pool_bytes);
    if (kind == RECORD_FREE)
        block =
            (struct memory_record){block.layer, DEVICE_UNKNOWN, block.address,
                                   block.form == FORM_MAPPED ? block.size : 0, .form = block.form};
    push((struct record){kind, 0, process, 1000 + process, .memory = block});
}

/* The addresses have more digits than a double holds. */
static struct memory_record new_block(uint32_t process, uint32_t stack, uint64_t size)
{
    struct memory_record block = {LAYER_PTA, (int32_t)process - 1,
                                  UINT64_C(0xf123456700000001) + ranks[process - 1].next_address,
                                  size, stack};

    ranks[process - 1].next_address += size + PAGE;
    if (stack % 3 == 0) {
        block.layer = LAYER_HEAP;
        block.device = DEVICE_HOST;
        block.form = stack % 2 ? FORM_MAPPED : FORM_PLAIN;
    }
    return block;
}

/* Most blocks are brief, some last for steps, and those of the first sites are never freed. */
static void act(uint32_t process, uint32_t sites)
{
    struct memory_record *slot =
        &ranks[process - 1].live[random_below(random_below(8) ? 16 : SLOTS)];

    if (!slot->size) {
        *slot = new_block(process, 1 + (uint32_t)random_below(sites),
                          3 * PAGE + 512 * random_below(4000));
        call(process, RECORD_ALLOC, *slot);
        slot->size = slot->stack <= 3 ? 0 : slot->size;
        return;
    }
    if (slot->form == FORM_MAPPED && !slot->requested) {
        struct memory_record middle = *slot;

        middle.address += PAGE;
        middle.size = PAGE;
        call(process, RECORD_FREE, middle);
        slot->requested = 1; /* the rest goes next time */
        return;
    }
    call(process, RECORD_FREE, *slot);
    slot->size = 0;
}

static void sample(void)
{
    push((struct record){RECORD_SYSTEM_SAMPLE,
                         .system_sample = {SPIKE, 1 + random_below(SPIKE / 16)}});
    for (uint32_t process = 1; process <= RANKS; process++) {
        uint64_t rss = PAGE * (1000 + random_below(1000));

        push((struct record){RECORD_PROCESS_SAMPLE, 0, process,
                             .process_sample = {9 * rss, rss, rss / 2}});
    }
}

static void mark_steps(enum record_kind kind)
{
    for (uint32_t process = 1; process <= RANKS; process++)
        push((struct record){kind, 0, process, 1000 + process,
                             .mark = {kind == RECORD_RANGE_START ? "step start" : NULL}});
}

/* Times are coarse, so that many events share one, and fall on the very end of a range. */
static void run_step(uint64_t events, uint32_t sites)
{
    mark_steps(RECORD_RANGE_START);
    for (uint64_t i = 0; i < events; i++) {
        now += random_below(4) ? 10000 : 0;
        act(1 + (uint32_t)random_below(RANKS), sites);
        if (i % 1000 == 500)
            sample();
    }
    mark_steps(RECORD_RANGE_END);
}

int main(int argc, char **argv)
{
    uint64_t events, sites;

    if (argc != 4 || parse_integer(argv[2], UINT32_MAX, &events) ||
        parse_integer(argv[3], UINT32_MAX / 2, &sites) || !sites) {
        fputs("Usage: make_capture PATH EVENTS SITES\n", stderr);
        return 2;
    }
    writer = capture_writer_open(open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0644), argv[1]);
    check(writer);
    push((struct record){RECORD_START,
                         .start = &(struct start_record){.stamp = 20260101000000, .stacks = true}});
    define_sites((uint32_t)sites);
    for (uint32_t process = 1; process <= RANKS; process++)
        push((struct record){
            RECORD_PROCESS, 0, process,
            .new_process = {1000 + process, 1, (int32_t)process - 1, false, "job"}});
    for (int step = 0; step < STEPS; step++) {
        run_step(events / STEPS, (uint32_t)sites);
        if (step != STEPS / 3)
            continue;
        struct memory_record spike = new_block(1, 1, SPIKE);
        now += 1;
        call(1, RECORD_ALLOC, spike);
        now += 1;
        call(1, RECORD_FREE, spike);
        now += 9998;
    }
    push((struct record){RECORD_END});
    check(!capture_writer_close(writer));
    printf("%" PRIu64 "\n", ranks[0].peak);
    return 0;
}
