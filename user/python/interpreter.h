/* Recognises CPython in an ELF file, and knows how each version lays out its objects. */
#pragma once

#include "probe/elf_file.h"
#include "python_event.h"

/* Addresses are the file's. */
struct interpreter {
    unsigned minor; /* of the version, 3.minor */
    /* NULL if its stacks cannot be read. Then `problem` says why. */
    const struct python_layout *layout;
    const char *problem;
    uint64_t runtime, runtime_size, code_type;
    uint64_t eval_start, eval_size; /* the function that runs Python frames */
};

/* False if the file holds no CPython 3. */
bool interpreter_identify(struct elf_file *file, struct interpreter *interpreter);
/* The function that frees code objects, which is not exported. Or 0. */
uint64_t interpreter_code_destructor(struct elf_file *file, const struct interpreter *interpreter);
