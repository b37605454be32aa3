/* Teaches the probes the stacks that were unwound, and keeps what each name stands for. */
#pragma once

#include "base/map.h"
#include "record/programs.h"
#include "stack/stack_shape.h"

struct known_stacks {
    struct programs *programs;
    struct known_index *index; /* NULL if nothing is taught */
    uint64_t *shape_hashes;    /* by place */
    struct map stacks;         /* struct known_stack, by name */
    uint64_t swept_at;
    uint32_t evictions; /* since then */
    struct probe_stack *rebuilt;
};

int known_stacks_start(struct known_stacks *known, struct programs *programs, bool teaches);
void known_stacks_free(struct known_stacks *known);

/* For an event with a copy of its stack. */
int known_stacks_learn(struct known_stacks *known, const struct probe_event *event,
                       struct unwind_evidence *evidence);
/* Notes that a probe sent the name. False if it took seconds to, and the name is forgotten. */
bool known_stacks_use(struct known_stacks *known, uint64_t name, uint64_t time);
/* A copy with only the words that the name stands for, until the next call. NULL if forgotten. */
const struct probe_stack *known_stacks_rebuild(struct known_stacks *known, uint64_t name);
/* Has the probes copy that stack again. */
void known_stacks_withdraw(struct known_stacks *known, uint64_t name);
