/* What the ids of a capture stand for: its modules, frames, names and stacks. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "capture/record.h"

struct symbol {
    char *function, *file; /* either can be NULL */
    uint32_t line;
    bool inlined;
    uint64_t offset;
};

/* A Python frame has no module or address, and exactly one symbol. */
struct frame {
    uint32_t module;
    const char *module_path; /* NULL for code that is in no file */
    uint64_t address;
    ARRAY(struct symbol) symbols; /* innermost first */
    bool python;
    uint32_t first_line; /* of a Python frame's function */
    uint8_t call_size;
    char *call, *callee; /* the instruction before the address, and what it calls; or NULL */
};

struct stack {
    bool cut;
    enum python_part python;
    uint32_t depth;
    uint32_t *frames;
};

struct dictionary {
    ARRAY(char *) names;
    struct map facts; /* their values, by a hash of the process and key */
    ARRAY(char *) module_paths;
    ARRAY(struct frame) frames;
    ARRAY(struct stack) stacks;
    struct map biases;  /* by process and module */
    struct map sources; /* see source_texts.h */
};

void dictionary_init(struct dictionary *dictionary);
/* Keeps what a record defines. Its ids must be valid, as a reader's are. */
int dictionary_push(struct dictionary *dictionary, const struct record *record);
void dictionary_free(struct dictionary *dictionary);

/* NULL for module 0. */
const char *dictionary_module_path(const struct dictionary *dictionary, uint32_t module);
/* NULL for name 0. */
const char *dictionary_name(const struct dictionary *dictionary, uint32_t name);
/* The latest value, or NULL. `process` is 0 for a fact about the whole recording. */
const char *dictionary_fact(const struct dictionary *dictionary, uint32_t process, const char *key);
/* Stack 0 has no frames. */
const struct stack *dictionary_stack(const struct dictionary *dictionary, uint32_t stack);
const struct frame *dictionary_frame(const struct dictionary *dictionary, uint32_t frame);
/* Where the frame is in a process, or in its ELF file if no mapping was recorded. */
uint64_t dictionary_address_in(const struct dictionary *dictionary, uint32_t process,
                               const struct frame *frame);

/* Adds a frame to a hash that is the same for the same code in any process or run. */
uint64_t frame_hash(const struct frame *frame, uint64_t seed);

/* Copies a record's text, which can be NULL, so that it outlives the push. */
int keep_text(char **copy, const char *text);
