/* Gives a probe's raw arguments the meaning that its catalogue row says they have. */
#pragma once

#include "record/python_frames.h"

struct decoder {
    struct journal *journal;
    struct stack_table *stack_table;
    struct python_frames *python_frames;
    const struct start_record *settings;
};

int decode_event(const struct decoder *decoder, struct live_process *process,
                 const struct probe_event *event);
