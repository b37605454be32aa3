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

#define TAG_KIND_MASK 0x3f
#define TAG_NEW_THREAD 0x40 /* the process and thread differ from the previous record's */
#define TAG_REPEAT 0x80
#define MAX_TIME (UINT64_C(1) << 62)

#define MAX_KNOWN_CALLS 8192
#define PROCESS_BASES 32 /* processes whose ids differ by this many share theirs */

/* What a record is stored as a difference from. Each chunk starts from zeroes. */
struct previous_values {
    uint64_t time, accessed, correlation;
    uint32_t process, tid;
};

struct layer_bases {
    uint64_t address, allocated, reserved, active;
};

/* The same for what each process has of its own, since the records of ranks alternate. */
struct process_bases {
    struct layer_bases layers[LAYER_COUNT];
    uint64_t stream;
};

/* How a memory call is stored: a head, the address, and a tail of all its other members. */
struct call_spelling {
    struct {
        uint64_t address, allocated, reserved, active, stream, correlation;
    } changes;
    uint32_t head, tail_size;
    const uint8_t *tail;
};

struct known_call {
    enum record_kind kind;
    struct memory_record memory;
    struct call_spelling spelling;
};

/* The allocations and frees that the chunk has in full. */
struct known_calls {
    uint32_t count;
    uint16_t buckets[2 * MAX_KNOWN_CALLS]; /* a writer's hash table of 1 + their indexes */
    struct known_call calls[MAX_KNOWN_CALLS];
};

/* Start with zeroes as far as `known.calls`, and use it in one direction only. */
struct codec {
    uint8_t *next, *end;
    bool decoding;
    const char *fault; /* what was wrong with the last record */
    struct previous_values previous;
    struct process_bases bases[PROCESS_BASES];
    struct call_spelling spelling; /* of the latest call in full */

    bool started;
    uint64_t latest_time;
    struct defined_ids defined;

    struct known_calls known;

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
