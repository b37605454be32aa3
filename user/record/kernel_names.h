/* The names that a process's registrations gave to its stubs, function handles and tiling keys. */
#pragma once

#include "record/decode.h"

struct kernel_names {
    struct map binaries, kernels;
    uint64_t binary_count;
};

void kernel_names_init(struct kernel_names *names);
void kernel_names_free(struct kernel_names *names);

/* Takes a load, an unload, a registration or a look-up. */
int kernel_names_decode(struct kernel_names *names, const struct call *call);
/* Of a stub or a function handle. These two give NULL if there is none. */
const char *kernel_name_of_handle(const struct kernel_names *names, uint64_t handle);
const char *kernel_name_of_key(const struct kernel_names *names, uint64_t binary, uint64_t key);

/* Whether text from a guessed place can be taken for a name. It can be NULL. */
bool is_identifier(const char *text);
