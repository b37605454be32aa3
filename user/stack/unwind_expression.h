/* Reduces a DWARF expression of .eh_frame to a register, an offset and at most one load. */
#pragma once

#include "arch/arch.h"

#include <elfutils/libdw.h>

/*
 * `address` stands for the program counter. A location says where a value is kept, and anything
 * else is the value. What does not reduce is UNWIND_LOST.
 */
struct unwind_value unwind_expression_reduce(const struct arch *arch, uint64_t address,
                                             const Dwarf_Op *operations, size_t count,
                                             bool is_location);
