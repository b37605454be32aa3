/* The fuzzers' targets, and what they share. Each target takes any bytes, and aborts at a fault. */
#pragma once

#include "base/util.h"

/* libFuzzer's own. It gives the new size. */
typedef size_t (*plain_mutator)(uint8_t *data, size_t size, size_t room);

struct fuzz_target {
    const char *name;
    /* False if the bytes reached no parser. */
    bool (*run)(const uint8_t *data, size_t size);
    /* NULL leaves it to libFuzzer. */
    size_t (*mutate)(uint8_t *data, size_t size, size_t room, unsigned seed, plain_mutator plain);
};

extern const struct fuzz_target capture_target, csv_target, db_target, snapshot_target, bin_target,
    summary_target, unwind_target, instructions_target, python_target, options_target;

/* NULL for an unknown name. */
const struct fuzz_target *fuzz_target_named(const char *name);

#define require(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
void fuzz_fail(const char *file, int line, const char *condition) __attribute__((noreturn));

/* Moves into a temporary folder, which goes at exit, and caps the size of any file. */
void fuzz_enter_scratch(void);
/* Gives the descriptor of an empty file in that folder. */
int fuzz_create(const char *name);
/* Likewise, with these bytes in it. */
int fuzz_file(const char *name, const uint8_t *data, size_t size);
/* Removes a folder there, with all that is in it. */
void fuzz_remove(const char *path);
bool fuzz_is_elf(const uint8_t *data, size_t size);

/* The next number of the input, with zeroes for what is missing. */
uint64_t fuzz_take(const uint8_t **data, size_t *size, size_t width);
/* A number at which arithmetic tends to go wrong. */
uint64_t fuzz_edge_number(unsigned *seed);
/* Puts bytes in the place of those from `start` to `end`, if there is room. Gives the new size. */
size_t fuzz_splice(uint8_t *data, size_t size, size_t room, size_t start, size_t end,
                   const void *bytes, size_t count);
/* A mutator for text, which also puts such numbers in the place of others. */
size_t fuzz_mutate_text(uint8_t *data, size_t size, size_t room, unsigned seed,
                        plain_mutator plain);
