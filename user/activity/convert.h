/* Turns the ledger's events into public records, for the library and for JSON Lines alike. */
#pragma once

#include "analysis/summary.h"

#include <msleaks/activity.h>

#define KIND_LIMIT (MSLEAKS_KIND_NOTICE + 1)

/* A record is valid only while it is being taken. */
struct activity_sink {
    int (*take)(void *context, const struct msleaks_record *record);
    void *context;
};

struct converter {
    struct activity_sink sink;
    const struct dictionary *dictionary;
    bool untimed;          /* the times only put the records in order */
    struct map introduced; /* processes, by id */
    ARRAY(uint64_t) packed;
};

void converter_init(struct converter *converter, const struct dictionary *dictionary,
                    struct activity_sink sink);
void converter_free(struct converter *converter);

int convert_event(struct converter *converter, const struct event *event);
int convert_notice(struct converter *converter, uint64_t time, const char *text);

/* Everything that the summary's filter chose. */
int convert_capture(const struct summary *summary, struct activity_sink sink,
                    struct progress *progress);
/* It leaves the counts of delivered and dropped records at 0. */
struct msleaks_status capture_status(const struct summary *summary);
