/*
 * Records to and from bytes. One description of each kind serves both directions and checks every
 * field, so a writer cannot store what a reader would refuse.
 */
#pragma once

#include "capture/record.h"

/* Longer texts are cut, and so are deeper stacks. */
#define MAX_TEXT_LENGTH 65535
#define MAX_STACK_DEPTH 65535

struct defined_ids {
    uint32_t processes, modules, frames, stacks, names;
};

/* A place between two chunks, with all that is needed to read or write on from there. */
struct capture_place {
    uint64_t offset, time;
    struct defined_ids defined;
};

/* What a record is stored as a difference from. Each chunk starts from zeroes. */
struct previous_values {
    uint64_t time, address[LAYER_COUNT], stream, accessed;
    struct pool_totals totals[LAYER_COUNT];
    uint32_t process, tid;
    uint64_t correlation;
};

/* Start with zeroes, and use it in one direction only. */
struct codec {
    uint8_t *next, *end;
    bool decoding;
    const char *fault; /* what was wrong with the last record */
    struct previous_values previous;

    bool started;
    uint64_t latest_time;
    struct defined_ids defined;

    struct record blank; /* copying it is several times quicker than x86's inline memset */

    /* What a decoded record points to, apart from its texts, which stay in the chunk. */
    struct start_record start;
    uint32_t frames[MAX_STACK_DEPTH];
    uint64_t values[MAX_CARRIED_VALUES];
};

void codec_resume(struct codec *codec, const struct capture_place *place);
void codec_begin_chunk(struct codec *codec, uint8_t *bytes, size_t size);
/* Each gives false, and sets `fault`, for an invalid record. A refused one leaves no bytes. */
bool codec_encode(struct codec *codec, const struct record *record);
bool codec_decode(struct codec *codec, struct record *record);
