/* Where functions and their cold parts begin and end, also in a stripped file. */
#pragma once

#include "probe/elf_file.h"

struct code_range {
    uint64_t start, size;
    uint64_t next_record; /* what follows its own record in .eh_frame, or 0 */
};

static inline bool code_range_holds(const struct code_range *range, uint64_t address)
{
    return address - range->start < range->size;
}

/* By .eh_frame_hdr alone. */
bool code_range_described_at(const struct elf_file *file, uint64_t address,
                             struct code_range *range);
/* By that, or else by a symbol. */
bool code_range_at(struct elf_file *file, uint64_t address, struct code_range *range);
/* The range that .eh_frame describes next. That is where GCC puts a function's cold part. */
bool code_range_after(const struct elf_file *file, const struct code_range *range,
                      struct code_range *next);
