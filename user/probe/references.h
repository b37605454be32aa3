/* Finds texts in a stripped file, and the functions that refer to an address. */
#pragma once

#include "base/array.h"
#include "probe/elf_file.h"

typedef ARRAY(uint64_t) address_list;

/* Adds the starts of the first few constant strings that contain the text. */
int references_find_text(struct elf_file *file, const char *text, address_list *starts);
/* Adds the first few places where the bytes of the text are, whatever is around them. */
int references_find_bytes(struct elf_file *file, const char *text, address_list *places);

struct reference {
    uint64_t target;
    uint64_t function; /* the start of the one that calls it, jumps to it or uses its address */
};

typedef ARRAY(struct reference) reference_list;

/* One pass over the code, which is not decoded: about one in 2^32 other bytes looks like one. */
int references_find(struct elf_file *file, const address_list *targets, reference_list *found);
