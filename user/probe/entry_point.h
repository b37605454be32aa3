/* Chooses the instruction for a function's entry probe, within its first basic block. */
#pragma once

#include "probe/survey.h"

struct entry_point {
    uint64_t address;
    uint32_t frame_size;
    uint8_t arg_registers[PROBE_ARGS];
    bool emulated;
};

/* With ROUTE_RETURN_PROBE, that can go on the same instruction. False if none will do. */
bool entry_point_choose(const struct code_reader *reader, const struct elf_function *function,
                        const struct survey *survey, const struct plan_request *request,
                        enum result_route route, struct entry_point *point);
