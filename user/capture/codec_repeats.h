/* Allocations and frees that repeat an earlier one of their chunk. */
#pragma once

#include "capture/codec.h"

/* A call's first number is its layer and form, and a bit for each rare member that follows. */
enum {
    HAS_TOTALS = 1 << 4,
    HAS_ORIGIN = 1 << 5, /* of an allocation: api, owner and requested size. Of a free: a stack */
    HAS_STREAM = 1 << 6,
    AWAITS_STREAM = 1 << 7,
    HAS_CORRELATION = 1 << 10,
    HAS_DUMP_ID = 1 << 11,
};

static inline bool can_be_repeated(const struct record *record)
{
    return record->kind == RECORD_ALLOC || record->kind == RECORD_FREE;
}

void known_calls_clear(struct known_calls *known, bool decoding);
/* Both take the call that has just been coded in full. */
void shorten_if_repeated(struct codec *codec, const struct record *record, uint8_t *beginning,
                         uint64_t elapsed);
void known_calls_learn(struct codec *codec, const struct record *record);
bool decode_repeat(struct codec *codec, struct record *record);
