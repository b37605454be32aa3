/* One program image of a running process, and the code that it has mapped. */
#pragma once

#include "python/code_table.h"
#include "target/identity.h"
#include "target/module.h"

struct mapping {
    struct code_region region; /* owns its path */
    /* Set only in a traced process. NULL for code that is in no file. */
    struct module *module;
    uint64_t bias;
};

struct live_process {
    pid_t pid, parent;
    bool traced;
    bool attached_late;
    bool described; /* `command` and `identity` are its own, and not a stand-by */
    char *command;
    struct identity identity;
    struct last_seen seen;
    ARRAY(struct mapping) mappings; /* by address */

    pid_t live_thread; /* stands for the process; 0 from its exit until another is found */
    uint64_t last_exit_time;
    unsigned times_seen_gone;

    uint32_t id;        /* in the capture; 0 until it is written there */
    struct map places;  /* struct code_place, by the process's address */
    struct map threads; /* struct thread_state, by thread id */
    /* The stacks that probes have sent by name. Like `places`, they last until code is replaced. */
    struct map recalled;             /* uint32_t, by name: an index into the next */
    ARRAY(uint32_t) recalled_frames; /* of each, its depth and then its frames */

    /* The decoders', which free them. */
    void *family_states[FAMILY_COUNT];
    struct map peeks;

    const struct module *python; /* its interpreter, if the stacks of that can be read */
    struct python_process python_settings;
    struct map code; /* a code table */
};

enum mstx_state {
    MSTX_NOT_CALLED,
    MSTX_IN_FIRST_CALL,
    MSTX_SET_UP,
};

struct thread_state {
    uint64_t stack_top_set_at;
    uint32_t sampled_stack;
    enum mstx_state mstx;
    uint16_t first_mstx_row;
};

struct live_process *live_process_new(pid_t pid, pid_t parent, const char *command);
void live_process_free(struct live_process *process);

void live_process_forget_stacks(struct live_process *process);
/* Adds a mapping in place of whatever it overlaps. */
struct mapping *live_process_map(struct live_process *process, const struct code_region *region);
const struct mapping *live_process_mapping_at(const struct live_process *process, uint64_t address);
const struct mapping *live_process_mapping_of(const struct live_process *process,
                                              const struct module *module);
/* A string in a read-only part of a mapped file, with the bytes left in that part. Else NULL. */
const char *live_process_constant_at(const struct live_process *process, uint64_t address,
                                     size_t *size);

/* Reads its command line and identity, if it still has them. */
void live_process_describe(struct live_process *process, bool full_command);
/* The program and its script, from NUL-separated arguments. The rest can hold secrets. */
char *command_from_arguments(const char *arguments, size_t size, bool full);
