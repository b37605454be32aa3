/* What all kinds of record share: the header, and the checks before and after their fields. */
#pragma once

#include "capture/codec_values.h"

#define TAG_KIND_MASK 0x3f
#define TAG_NEW_THREAD 0x40 /* the process and thread differ from the previous record's */
#define MAX_TIME (UINT64_C(1) << 62)

static inline void code_header(struct codec *codec, struct record *record)
{
    struct previous_values *previous = &codec->previous;
    bool new_thread = record->process != previous->process || record->tid != previous->tid;

    codec->fault = NULL;
    uint8_t tag = code_up_to(codec, record->kind | (new_thread ? TAG_NEW_THREAD : 0),
                             TAG_KIND_MASK | TAG_NEW_THREAD, "an unknown kind of record");
    record->kind = tag & TAG_KIND_MASK;
    previous->time += code_up_to(codec, record->time - previous->time, MAX_TIME - previous->time,
                                 "a time out of range");
    if (tag & TAG_NEW_THREAD) {
        previous->process = code_u32(codec, record->process);
        previous->tid = code_u32(codec, record->tid);
    }
    record->time = previous->time;
    record->process = previous->process;
    record->tid = previous->tid;
}

static inline void check_place(struct codec *codec, const struct record *record)
{
    if ((record->kind == RECORD_START) == codec->started)
        refuse(codec, "a start record that is missing or repeated");
    if (record->time < codec->latest_time)
        refuse(codec, "a time that goes back");
}

static inline bool accept_record(struct codec *codec, const struct record *record,
                                 bool needs_process)
{
    if (record->process > codec->defined.processes || (needs_process && !record->process))
        refuse(codec, "a process that is not defined");
    if (codec->fault)
        return false;
    codec->started = true;
    codec->latest_time = record->time;
    return true;
}
