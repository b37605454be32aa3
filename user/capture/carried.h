/*
 * The numbers of a RECORD_CARRIED. One function lists those of a part, and serves to both store and
 * read them. Their order is stored: add new ones at the end. One that a record lacks reads as 0.
 */
#pragma once

#include "capture/record.h"

struct carrier {
    const struct carried_record *source; /* NULL when storing */
    uint64_t now;
    uint32_t count;
    uint64_t values[MAX_CARRIED_VALUES];
};

static inline struct carrier *carrier_to_store(struct carrier *carrier, uint64_t now)
{
    carrier->source = NULL;
    carrier->now = now;
    carrier->count = 0;
    return carrier;
}

static inline struct carrier *carrier_to_read(struct carrier *carrier, const struct record *record)
{
    carrier_to_store(carrier, record->time)->source = &record->carried;
    return carrier;
}

/* Pushes the numbers with `head`, and is then ready to store the next record's. */
static inline int carrier_push(struct carrier *carrier, const struct sink *sink, uint32_t process,
                               uint32_t tid, struct carried_record head)
{
    head.count = carrier->count;
    head.values = carrier->values;
    carrier->count = 0;
    return sink->push(sink->context, &(struct record){RECORD_CARRIED, carrier->now, process, tid,
                                                      .carried = head});
}

/* Each carry_ function stores the value that it is given, or reads one, and returns it. */
static inline uint64_t carry_number(struct carrier *carrier, uint64_t value)
{
    const struct carried_record *source = carrier->source;

    if (source)
        return carrier->count < source->count ? source->values[carrier->count++] : 0;
    return carrier->values[carrier->count++] = value;
}

static inline uint64_t carry_up_to(struct carrier *carrier, uint64_t value, uint64_t most)
{
    value = carry_number(carrier, value);
    return MIN(value, most);
}

/* As an age, so that it stays right when a merge moves the record. */
static inline uint64_t carry_time(struct carrier *carrier, uint64_t time)
{
    return carrier->now -
           carry_up_to(carrier, carrier->now - MIN(time, carrier->now), carrier->now);
}

static inline uint64_t carry_difference(struct carrier *carrier, uint64_t value, uint64_t base)
{
    uint64_t difference = value - base;
    uint64_t zigzag = carry_number(carrier, (difference << 1) ^ -(difference >> 63));

    return base + ((zigzag >> 1) ^ -(zigzag & 1));
}

static inline int32_t carry_device(struct carrier *carrier, int32_t device)
{
    return DEVICE_UNKNOWN + (int32_t)carry_up_to(carrier, (uint64_t)(device - DEVICE_UNKNOWN),
                                                 MAX_DEVICES - 1 - DEVICE_UNKNOWN);
}

#define CARRY(carrier, field)                                                                      \
    ((field) = (__typeof__(field))carry_number(carrier, (uint64_t)(field)))
#define CARRY_TIME(carrier, field) ((field) = carry_time(carrier, field))
#define CARRY_UP_TO(carrier, field, most) ((field) = carry_up_to(carrier, field, most))

static inline bool is_carried(const struct record *record, enum carried_part part)
{
    return record->kind == RECORD_CARRIED && record->carried.part == part;
}
