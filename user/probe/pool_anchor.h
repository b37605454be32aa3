/* Finds torch_npu's report function in a stripped library, by the texts that it and its callers
 * use. */
#pragma once

#include "probe/elf_file.h"

/* Gives the start of a function that .eh_frame describes. Fails, saying why, unless just one fits.
 */
int pool_anchor_find(struct elf_file *file, uint64_t *address);
