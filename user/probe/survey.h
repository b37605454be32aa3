/* Reads all the code that one call can run in its own frame: where it jumps, and where it ends. */
#pragma once

#include "arch/arch.h"
#include "probe/plan.h"

struct code_reader {
    struct elf_file *file;
    const struct arch *arch;
    struct decoder *decoder;
};

struct survey {
    /* The first address of the function that it jumps to, or else its end. */
    uint64_t first_target;
    /* Jumps to places that are not known: with a frame on the stack, and perhaps without. */
    bool blind_jump_in_frame, blind_jump_anywhere;

    uint64_t exits[PLAN_MAX_EXITS];
    size_t exit_count;
    const char *exit_gap; /* why a call can end at none of them, or NULL */
};

/* Fails only if memory runs out. */
int survey_function(const struct code_reader *reader, const struct elf_function *function,
                    struct survey *survey);
