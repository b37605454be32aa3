/* Gives a probe's raw arguments the meaning that its catalogue row says they have. */
#pragma once

#include "record/stack_table.h"

struct decoder {
    struct journal *journal;
    struct stack_table *stack_table;
    const struct start_record *settings;
};

int decode_event(const struct decoder *decoder, struct live_process *process,
                 const struct probe_event *event);
