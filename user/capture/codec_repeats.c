/*
 * A loop makes the same calls again and again, at other times and addresses. A chunk spells each
 * out once and then repeats it by number, which is smaller, and much quicker to read.
 */
#include "capture/codec_repeats.h"

#include "base/hot_path.h"
#include "capture/codec_values.h"

#include <xxhash.h>

/* The tag gives the widths of the time and the address, so that no number waits for another. */
#define TIME_WIDTH_SHIFT 3
#define WIDEST 7 /* this code stands for 8 bytes */
#define NUMBER_WIDTH 2
#define MAX_REPEAT_SIZE (1 + NUMBER_WIDTH + 2 * 8 + 2 * 5)

void known_calls_clear(struct known_calls *known, bool decoding)
{
    if (known->count && !decoding)
        memset(known->buckets, 0, sizeof(known->buckets));
    known->count = 0;
}

void known_calls_learn(struct codec *codec, const struct record *record)
{
    struct known_calls *known = &codec->known;

    if (known->count < MAX_KNOWN_CALLS)
        known->calls[known->count++] =
            (struct known_call){record->kind, record->memory, codec->spelling};
}

static bool is_spelt_alike(const struct known_call *known, enum record_kind kind,
                           const struct call_spelling *spelling)
{
    return known->kind == kind && known->spelling.head == spelling->head &&
           known->spelling.tail_size == spelling->tail_size &&
           !memcmp(known->spelling.tail, spelling->tail, spelling->tail_size);
}

/* The bucket that has its number, or the empty one that would. */
static uint16_t *locate(struct known_calls *known, enum record_kind kind,
                        const struct call_spelling *spelling)
{
    size_t index =
        XXH3_64bits_withSeed(spelling->tail, spelling->tail_size, pack_pair(kind, spelling->head));

    for (;; index++) {
        uint16_t *bucket = &known->buckets[index % COUNT_OF(known->buckets)];

        if (!*bucket || is_spelt_alike(&known->calls[*bucket - 1], kind, spelling))
            return bucket;
    }
}

static unsigned width_code_of(uint64_t value)
{
    return value ? MIN(WIDEST, (71 - (unsigned)__builtin_clzll(value)) / 8) : 0;
}

static size_t width_of(unsigned code)
{
    return code + (code == WIDEST);
}

static void write_fixed(struct codec *codec, uint64_t value, size_t width)
{
    value = htole64(value);
    memcpy(codec->next, &value, sizeof(value));
    codec->next += width;
}

static void write_repeat(struct codec *codec, const struct record *record, unsigned number,
                         uint64_t elapsed)
{
    uint64_t distance = zigzag(codec->spelling.changes.address);
    unsigned time_code = width_code_of(elapsed), address_code = width_code_of(distance);
    unsigned new_thread = *codec->next & TAG_NEW_THREAD;

    *codec->next++ = TAG_REPEAT | new_thread | time_code << TIME_WIDTH_SHIFT | address_code;
    write_fixed(codec, number, NUMBER_WIDTH);
    write_fixed(codec, elapsed, width_of(time_code));
    write_fixed(codec, distance, width_of(address_code));
    if (new_thread) {
        write_varint(codec, record->process);
        write_varint(codec, record->tid);
    }
}

/* Calls are compared by their bytes, so a new field needs nothing here unless it is a difference.
 */
void shorten_if_repeated(struct codec *codec, const struct record *record, uint8_t *beginning,
                         uint64_t elapsed)
{
    codec->spelling.tail_size = (uint32_t)(codec->next - codec->spelling.tail);
    uint16_t *bucket = locate(&codec->known, record->kind, &codec->spelling);

    if (!*bucket && codec->known.count < MAX_KNOWN_CALLS) {
        known_calls_learn(codec, record);
        *bucket = (uint16_t)codec->known.count;
    } else if (*bucket && codec->end - beginning >= MAX_REPEAT_SIZE) {
        codec->next = beginning;
        write_repeat(codec, record, *bucket - 1u, elapsed);
    }
}

static inline uint64_t read_fixed(const uint8_t *bytes, unsigned code)
{
    static const uint64_t masks[] = {0,          0xff,         0xffff,         0xffffff,
                                     0xffffffff, 0xffffffffff, 0xffffffffffff, UINT64_MAX};
    uint64_t word;

    memcpy(&word, bytes, sizeof(word));
    return le64toh(word) & masks[code];
}

static inline void apply_changes(struct codec *codec, struct memory_record *call,
                                 const struct call_spelling *spelling, uint64_t distance)
{
    struct process_bases *bases = bases_of(codec);
    struct layer_bases *layer = &bases->layers[call->layer];

    call->address = layer->address += unzigzag(distance);
    if (spelling->head & HAS_TOTALS) {
        call->totals.allocated = layer->allocated += spelling->changes.allocated;
        call->totals.reserved = layer->reserved += spelling->changes.reserved;
        call->totals.active = layer->active += spelling->changes.active;
    }
    if (spelling->head & HAS_STREAM)
        call->stream = bases->stream += spelling->changes.stream;
    if (spelling->head & HAS_CORRELATION)
        call->correlation = codec->previous.correlation += spelling->changes.correlation;
}

RARE_PATH static void read_thread(struct codec *codec)
{
    codec->previous.process = code_u32(codec, 0);
    codec->previous.tid = code_u32(codec, 0);
}

/* `bytes` is the record, or a copy with room for reading whole words. */
static inline bool read_repeat(struct codec *restrict codec, struct record *restrict record,
                               const uint8_t *bytes)
{
    unsigned tag = bytes[0], time_code = tag >> TIME_WIDTH_SHIFT & WIDEST,
             address_code = tag & WIDEST;
    size_t time_at = 1 + NUMBER_WIDTH, address_at = time_at + width_of(time_code);
    size_t size = address_at + width_of(address_code);
    uint64_t number = read_fixed(bytes + 1, NUMBER_WIDTH);
    uint64_t elapsed = read_fixed(bytes + time_at, time_code);
    uint64_t distance = read_fixed(bytes + address_at, address_code);
    struct previous_values *previous = &codec->previous;

    codec->fault = NULL;
    if (size > (size_t)(codec->end - codec->next))
        return refuse(codec, "a repeat that does not fit its chunk");
    if (number >= codec->known.count)
        return refuse(codec, "a repeat of a call that was not made");
    if (elapsed > MAX_TIME - previous->time)
        return refuse(codec, "a time out of range");
    codec->next += size;
    if (tag & TAG_NEW_THREAD)
        read_thread(codec);
    if (codec->fault || !previous->process || previous->process > codec->defined.processes)
        return refuse(codec, "a process that is not defined");

    const struct known_call *known = &codec->known.calls[number];
    record->kind = known->kind;
    record->time = codec->latest_time = previous->time += elapsed;
    record->process = previous->process;
    record->tid = previous->tid;
    record->memory = known->memory;
    apply_changes(codec, &record->memory, &known->spelling, distance);
    return true;
}

RARE_PATH static bool read_last_repeat(struct codec *codec, struct record *record)
{
    uint8_t padded[MAX_REPEAT_SIZE] = {0};

    memcpy(padded, codec->next, (size_t)(codec->end - codec->next));
    return read_repeat(codec, record, padded);
}

HOT_PATH bool decode_repeat(struct codec *codec, struct record *record)
{
    if (codec->end - codec->next < MAX_REPEAT_SIZE)
        return read_last_repeat(codec, record);
    return read_repeat(codec, record, codec->next);
}
