/* The ways into torch_npu's pool, which exports no function that sees every block. */
#pragma once

#include "base/viewpoint.h"
#include "probe/catalogue.h"
#include "probe/elf_file.h"

#include <sys/types.h>

/* From --torch-npu-offset, or 0. It is set before anything is searched. */
extern uint64_t pool_report_offset;

/*
 * The function that gets a record of each block, and the kind of call that says how it was found.
 * `viewpoint` and `path` lead to a debug file. Fails, saying why, if there is none.
 */
int pool_find_report(struct elf_file *file, const struct viewpoint *viewpoint, const char *path,
                     uint16_t *kind, uint64_t *address);
/* Reads the allocator that a process has installed, and gives its `allocate` in the file. */
int pool_find_allocate(struct elf_file *file, pid_t thread, uint64_t bias, uint64_t *address);
/* Fails unless a function starts there. Anywhere else, a probe could split an instruction. */
int pool_check_function(struct elf_file *file, uint64_t address, const char *what);

/* As the report names them. */
const char *pool_route_name(uint16_t kind);
#define ROUTE_SEGMENTS_ONLY "segments only"
