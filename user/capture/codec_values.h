/* The values that records are made of. */
#pragma once

#include "capture/codec.h"

#include <endian.h>
#include <string.h>

/* Each code_ function writes the value that it is given, or reads one, and returns it. */

static inline uint64_t refuse(struct codec *codec, const char *fault)
{
    if (!codec->fault)
        codec->fault = fault;
    return 0;
}

static inline uint64_t read_varint_bytewise(struct codec *codec)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64 && codec->next < codec->end; shift += 7) {
        uint8_t byte = *codec->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return refuse(codec, "a number that does not end");
}

/* Times and addresses have lengths that no branch predictor can guess, so this has no loop. */
static inline uint64_t read_varint(struct codec *codec)
{
    uint64_t word;

    if (__builtin_expect(codec->end - codec->next < (ptrdiff_t)sizeof(word), false))
        return read_varint_bytewise(codec);
    memcpy(&word, codec->next, sizeof(word));
    word = le64toh(word);
    uint64_t last_bytes = ~word & 0x8080808080808080;
    if (__builtin_expect(!last_bytes, false))
        return read_varint_bytewise(codec);
    codec->next += (unsigned)__builtin_ctzll(last_bytes) / 8 + 1;
    word &= last_bytes ^ (last_bytes - 1);
    word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
    word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
    return (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
}

static inline uint64_t write_varint(struct codec *codec, uint64_t value)
{
    for (uint64_t rest = value; codec->next < codec->end; rest >>= 7) {
        *codec->next++ = (rest & 0x7f) | (rest < 0x80 ? 0 : 0x80);
        if (rest < 0x80)
            return value;
    }
    return refuse(codec, "too many bytes");
}

static inline uint64_t code_u64(struct codec *codec, uint64_t value)
{
    return codec->decoding ? read_varint(codec) : write_varint(codec, value);
}

static inline uint64_t code_up_to(struct codec *codec, uint64_t value, uint64_t maximum,
                                  const char *fault)
{
    bool is_one_byte = codec->decoding && codec->next < codec->end && *codec->next < 0x80;

    value = is_one_byte ? *codec->next++ : code_u64(codec, value);
    return value <= maximum ? value : refuse(codec, fault);
}

static inline uint32_t code_u32(struct codec *codec, uint32_t value)
{
    return code_up_to(codec, value, UINT32_MAX, "a number out of range");
}

static inline uint8_t code_u8(struct codec *codec, uint8_t value)
{
    return code_up_to(codec, value, UINT8_MAX, "a number out of range");
}

static inline bool code_bool(struct codec *codec, bool value)
{
    return code_up_to(codec, value, 1, "a flag that is neither 0 nor 1");
}

/* So that a short way down is as cheap as a short way up. */
static inline uint64_t zigzag(uint64_t difference)
{
    return (difference << 1) ^ -(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t number)
{
    return (number >> 1) ^ -(number & 1);
}

static inline uint64_t code_difference(struct codec *codec, uint64_t value, uint64_t *previous)
{
    return *previous += unzigzag(code_u64(codec, zigzag(value - *previous)));
}

static inline struct process_bases *bases_of(struct codec *codec)
{
    return &codec->bases[codec->previous.process % PROCESS_BASES];
}

static inline uint64_t code_address(struct codec *codec, uint64_t address, enum layer layer)
{
    return code_difference(codec, address, &bases_of(codec)->layers[layer].address);
}

/* The terminator is stored, so that a decoded text can be used where it lies. */
static inline const char *code_optional_text(struct codec *codec, const char *text)
{
    size_t size = text ? strnlen(text, MAX_TEXT_LENGTH) + 1 : 0;

    size = code_up_to(codec, size, MAX_TEXT_LENGTH + 1, "a text that is too long");
    if (size > (size_t)(codec->end - codec->next))
        size = refuse(codec, "a text that does not fit its chunk");
    if (!size)
        return NULL;

    char *stored = (char *)codec->next;
    codec->next += size;
    if (text) {
        memcpy(stored, text, size - 1);
        stored[size - 1] = '\0';
    }
    if (stored[size - 1])
        refuse(codec, "a text that does not end");
    return stored;
}

static inline const char *code_text(struct codec *codec, const char *text)
{
    text = code_optional_text(codec, text);
    if (!text)
        refuse(codec, "a missing text");
    return text;
}

static inline uint32_t code_optional_id(struct codec *codec, uint32_t id, uint32_t defined)
{
    return code_up_to(codec, id, defined, "an id that is not defined");
}

static inline uint32_t code_id(struct codec *codec, uint32_t id, uint32_t defined)
{
    id = code_optional_id(codec, id, defined);
    return id ? id : refuse(codec, "a missing id");
}

/* New ids count up, so they need not be stored. */
static inline uint32_t define_id(struct codec *codec, uint32_t id, uint32_t *defined)
{
    if (*defined == UINT32_MAX || (!codec->decoding && id != *defined + 1))
        return refuse(codec, "an id out of sequence");
    return ++*defined;
}

static inline uint64_t code_earlier_time(struct codec *codec, uint64_t since, uint64_t now)
{
    return code_up_to(codec, MIN(since, now), now, "a span that ends before it starts");
}

static inline uint32_t code_name(struct codec *codec, uint32_t name)
{
    return code_optional_id(codec, name, codec->defined.names);
}

static inline uint32_t code_stack_id(struct codec *codec, uint32_t stack)
{
    return code_optional_id(codec, stack, codec->defined.stacks);
}

static inline uint64_t code_correlation(struct codec *codec, uint64_t correlation)
{
    return code_difference(codec, correlation, &codec->previous.correlation);
}

static inline int32_t code_device(struct codec *codec, int32_t device)
{
    return DEVICE_UNKNOWN + (int32_t)code_up_to(codec, (int64_t)device - DEVICE_UNKNOWN,
                                                MAX_DEVICES - 1 - DEVICE_UNKNOWN,
                                                "a device out of range");
}
