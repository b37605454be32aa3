/* Gives a probe's raw arguments the meaning that its catalogue row says they have. */
#pragma once

#include "record/python_frames.h"
#include "record/record_options.h"

struct decoder {
    struct journal *journal;
    struct stack_table *stack_table;
    struct python_frames *python_frames;
    const struct start_record *settings;
    const struct record_options *extras;
    bool times_calls; /* --api */
};

/* One event of a row of the catalogue. */
struct call {
    const struct decoder *decoder;
    struct live_process *process;
    const struct probe_event *event;
    const struct catalogue_row *row;
    void *state; /* its family's, for this process */
};

/* Only `decode` is required. */
struct family_decoder {
    int (*decode)(const struct call *call);
    size_t state_size; /* the state starts as zeroes */
    /* Writes what has waited long enough by `time`; or all of it, if nothing more will come. */
    int (*settle)(const struct decoder *decoder, struct live_process *process, void *state,
                  uint64_t time, bool is_last);
    void (*release)(void *state);
};

extern const struct family_decoder driver_decoder, tensor_decoder, mark_decoder, launch_decoder,
    api_decoder, framework_decoder;
extern const struct family_decoder torch_npu_decoder, custom_decoder, heap_decoder;

int decode_event(const struct decoder *decoder, struct live_process *process,
                 const struct probe_event *event);
int decode_settle(const struct decoder *decoder, struct live_process *process, uint64_t time,
                  bool is_last);
/* Frees what the families keep about a process. */
void decode_forget(struct live_process *process);
/* NULL when memory runs out. */
void *decode_state(struct live_process *process, enum call_family_id family);

/* Writes a record as the call's thread, at its time. */
int call_write(const struct call *call, struct record *record);
/* Sets `stack` or why there is none, unless stacks are not wanted for the memory's device. */
int call_add_stack(const struct call *call, struct memory_record *memory);
/* The string at args[0]. NULL if there is none, or it cannot be read. A long one ends in "...". */
const char *call_text(const struct call *call, char text[static PROBE_TEXT_SIZE]);
/* The bytes that a hook sent with the event, or NULL. They last until the thread's next peek. */
const void *call_peek(const struct call *call, unsigned slot, size_t *size);
