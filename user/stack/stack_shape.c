#include "stack/stack_shape.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

/* Skipping fewer words than this saves less than another read costs. */
#define SHORTEST_GAP 192

struct stack_words {
    uint64_t probe_pc, pc, sp, fp, base, link;
    size_t count;
    struct {
        uint64_t slot, word;
    } slots[];
};

/* They come almost in order. */
static void sort_slots(struct unwind_evidence *evidence)
{
    uint16_t *slots = evidence->slots;
    size_t kept = 0;

    for (size_t i = 0; i < evidence->count; i++) {
        uint16_t slot = slots[i];
        size_t place = kept;

        while (place && slots[place - 1] > slot)
            place--;
        if (place && slots[place - 1] == slot)
            continue;
        if (place < kept)
            memmove(&slots[place + 1], &slots[place], (kept - place) * sizeof(slot));
        slots[place] = slot;
        kept++;
    }
    evidence->count = (uint32_t)kept;
}

static bool divide_into_runs(const struct unwind_evidence *evidence, unsigned shortest_gap,
                             struct stack_shape *shape)
{
    struct shape_run *run = shape->runs;

    *shape = (struct stack_shape){evidence->registers};
    for (size_t i = 0; i < evidence->count; i++) {
        unsigned slot = evidence->slots[i];

        if (run->slot_count && (slot - run->start - run->length >= shortest_gap ||
                                slot - run->start >= RUN_WORDS || run->slot_count == RUN_SLOTS))
            run++;
        if (run == shape->runs + SHAPE_RUNS || slot >= PROBE_MAX_STACK / sizeof(uint64_t))
            return false;
        if (!run->slot_count++)
            run->start = (uint16_t)slot;
        shape->slots[i] = (uint16_t)(slot - run->start);
        run->length = shape->slots[i] + 1;
    }
    return true;
}

bool stack_shape_from(struct unwind_evidence *evidence, struct stack_shape *shape)
{
    if (!evidence->is_complete)
        return false;
    sort_slots(evidence);
    return divide_into_runs(evidence, SHORTEST_GAP, shape) ||
           divide_into_runs(evidence, RUN_WORDS, shape);
}

static uint64_t word_of(const struct probe_stack *copy, uint64_t slot)
{
    uint64_t word;

    memcpy(&word, (const uint8_t *)(copy + 1) + (copy->sp - copy->start + slot * sizeof(word)),
           sizeof(word));
    return word;
}

uint64_t stack_shape_name(const struct stack_shape *shape, uint64_t origin,
                          const struct probe_stack *copy)
{
    uint64_t name = begin_name(origin, copy, shape->registers);
    const uint16_t *slot = shape->slots;

    for (const struct shape_run *run = shape->runs;
         run < shape->runs + SHAPE_RUNS && run->slot_count; run++) {
        name = name_run(name, run->start, run->length, run->slot_count);
        for (const uint16_t *end = slot + run->slot_count; slot < end; slot++)
            name = name_slot(name, *slot, word_of(copy, run->start + *slot));
    }
    return name;
}

struct stack_words *stack_words_keep(const struct probe_stack *copy,
                                     const struct unwind_evidence *evidence)
{
    struct stack_words *words = malloc(sizeof(*words) + evidence->count * sizeof(*words->slots));

    if (!words) {
        fail_no_memory();
        return NULL;
    }
    *words = (struct stack_words){
        .probe_pc = copy->probe_pc,
        .pc = copy->pc,
        .sp = copy->sp,
        .fp = evidence->registers & SHAPE_FP ? copy->fp : 0,
        .base = evidence->registers & SHAPE_BASE ? copy->base : 0,
        .link = evidence->registers & SHAPE_LINK ? copy->link : 0,
        .count = evidence->count,
    };
    for (size_t i = 0; i < words->count; i++) {
        words->slots[i].slot = evidence->slots[i];
        words->slots[i].word = word_of(copy, evidence->slots[i]);
    }
    return words;
}

void stack_words_restore(const struct stack_words *words, struct probe_stack *copy)
{
    __u64 *stack = (__u64 *)(copy + 1);

    *copy = (struct probe_stack){
        .probe_pc = words->probe_pc,
        .pc = words->pc,
        .sp = words->sp,
        .fp = words->fp,
        .base = words->base,
        .link = words->link,
        .start = words->sp,
        .size = words->count ? (words->slots[words->count - 1].slot + 1) * sizeof(*stack) : 0,
    };
    memset(stack, 0, copy->size);
    for (size_t i = 0; i < words->count; i++)
        stack[words->slots[i].slot] = words->slots[i].word;
}
