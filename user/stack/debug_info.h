/* Source lines and inlined calls, from DWARF. */
#pragma once

#include "base/viewpoint.h"
#include "probe/elf_file.h"

#define MAX_SOURCE_FRAMES 128

struct debug_info;

/* The strings belong to the file, and each can be NULL. */
struct source_frame {
    const char *symbol, *file;
    uint32_t line;
};

struct source_chain {
    struct source_frame frames[MAX_SOURCE_FRAMES]; /* outermost first; the rest are inlined */
    size_t count;                                  /* at least 1 */
    const char *directory;                         /* of the compilation, or NULL */
    uint64_t function_start;
};

/* Borrows the file. One without usable DWARF gives a handle that knows no address. */
struct debug_info *debug_info_open(struct elf_file *file, const struct viewpoint *viewpoint);
void debug_info_close(struct debug_info *info);
/* Fails only if memory runs out. For an unknown address, the one frame is empty. */
int debug_info_find(struct debug_info *info, uint64_t address, struct source_chain *chain);
