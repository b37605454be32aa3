/* Turns copied stacks into stack ids, writing each new frame and stack once. */
#pragma once

#include "record/known_stacks.h"
#include "record/namer.h"
#include "record/programs.h"
#include "stack/merge.h"

struct stack_table {
    struct journal *journal;
    struct programs *programs;
    struct namer namer;
    struct known_stacks known;
    struct map stacks;           /* by half of a 128-bit hash of the frames */
    struct map anonymous_places; /* struct code_place of generated code, by address */
    ARRAY(uint8_t) frame_roles;  /* enum frame_role, by frame id less 1 */
    uint32_t stack_count;
};

int stack_table_start(struct stack_table *table, struct journal *journal, struct programs *programs,
                      bool takes_shortcuts);
void stack_table_free(struct stack_table *table);
/*
 * Tells the kernel side where the main thread's stack ends. Its own guess can take in a vDSO just
 * above, and then be too large for a small ring ever to bring a copy that would correct it.
 */
void stack_table_expect(struct stack_table *table, const struct live_process *process);
/* Takes the next frame id. 0 when memory runs out. */
uint32_t stack_table_new_frame(struct stack_table *table, enum frame_role role);
/* Fills in the id of a stack. */
int stack_table_intern(struct stack_table *table, struct stack_record *stack);
/* The stack of one frame. It is 0 if nothing is mapped there. */
int stack_table_of_caller(struct stack_table *table, struct live_process *process,
                          uint64_t return_address, uint32_t *id);
/* As the next, without the probed function's own frame. */
int stack_table_unwind_caller(struct stack_table *table, struct live_process *process,
                              const struct probe_event *event, const struct python_stack *python,
                              uint32_t *id);
/* Before a module is freed: drops the stacks that cannot come again, and its symbols. */
int stack_table_forget(struct stack_table *table, const struct module *module);
/* For an event with EVENT_STACK. The id is 0 if its name has been forgotten meanwhile. */
int stack_table_unwind(struct stack_table *table, struct live_process *process,
                       const struct probe_event *event, const struct python_stack *python,
                       uint32_t *id);
/* What an event's stack is unwound from, until the next call. NULL where the id would be 0. */
const struct probe_stack *stack_table_copy_of(struct stack_table *table,
                                              const struct probe_event *event);
/* The stack pointer of an event, or 0 if it has no stack. */
uint64_t stack_pointer_of(const struct probe_event *event);
