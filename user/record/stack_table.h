/* Turns copied stacks into stack ids, writing each new frame and stack once. */
#pragma once

#include "record/namer.h"
#include "record/programs.h"

struct stack_table {
    struct journal *journal;
    struct programs *programs;
    struct namer namer;
    struct map stacks;           /* by half of a 128-bit hash of the frames */
    struct map anonymous_places; /* struct code_place of generated code, by address */
    uint32_t frame_count, stack_count;
};

int stack_table_start(struct stack_table *table, struct journal *journal,
                      struct programs *programs);
void stack_table_free(struct stack_table *table);
/* For an event with EVENT_STACK. */
int stack_table_intern(struct stack_table *table, struct live_process *process,
                       const struct probe_event *event, uint32_t *id);
