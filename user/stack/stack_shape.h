/* Reduces a copied stack to the words that its unwinding depends on. See known_stack.h. */
#pragma once

#include "stack/unwind.h"

/* Puts the evidence in order. False if it is not complete, or more than a shape holds. */
bool stack_shape_from(struct unwind_evidence *evidence, struct stack_shape *shape);
/* What a probe computes for that stack. */
uint64_t stack_shape_name(const struct stack_shape *shape, uint64_t origin,
                          const struct probe_stack *copy);

struct stack_words;

/* For evidence that gave a shape. The caller frees the result; NULL when memory runs out. */
struct stack_words *stack_words_keep(const struct probe_stack *copy,
                                     const struct unwind_evidence *evidence);
/* Up to PROBE_MAX_STACK bytes follow `copy`. What was not kept is 0, which ends a walk as cut. */
void stack_words_restore(const struct stack_words *words, struct probe_stack *copy);
