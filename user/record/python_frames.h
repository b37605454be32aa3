/* Turns the Python stacks that the probes send into frames of the capture. */
#pragma once

#include "record/stack_table.h"

struct python_frames {
    struct stack_table *stack_table;
    bool writes_samples;
    struct map ids; /* of frames, by a hash of what they say */
    /* A stack comes just before its event, but other threads' records can lie between. */
    struct map waiting; /* struct python_stack *, by thread id */
};

void python_frames_init(struct python_frames *frames, struct stack_table *stack_table,
                        bool writes_samples);
void python_frames_free(struct python_frames *frames);

/* For an event whose row is ROW_PYTHON_CODE or above. */
int python_frames_handle(struct python_frames *frames, struct live_process *process,
                         const struct probe_event *event);
int python_frames_end_thread(struct python_frames *frames, struct live_process *process, pid_t tid,
                             uint64_t time);

/* The Python stack of an event from the catalogue. */
const struct python_stack *python_frames_of(const struct python_frames *frames,
                                            const struct live_process *process,
                                            const struct probe_event *event);
/* The id of a stack of these frames alone, or 0 if there are none. */
int python_frames_intern(struct python_frames *frames, const struct python_stack *stack,
                         uint32_t *id);

/* The str that came with an event. False if there is none, or it cannot be read. */
bool python_text_of(const struct live_process *process, const struct probe_event *event, char *text,
                    size_t size);
