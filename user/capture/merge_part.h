/* One of the captures that are being merged. */
#pragma once

#include "base/array.h"
#include "capture/codec.h"
#include "capture/merge.h"
#include "capture/reader.h"

/* The merged id of each of a part's own, which count from 1. */
typedef ARRAY(uint32_t) id_table;

struct merge_fact {
    char *key, *value;
};

struct merge_part {
    const struct merge_input *input;
    struct capture_reader *reader;
    struct record next;
    struct start_record start; /* its texts last only until the reader moves on */
    char *host;
    uint64_t offset, end; /* of its first and latest record, in merged time */
    bool finished;
    id_table processes, modules, frames, stacks, names;
    ARRAY(bool) running;            /* by its own process id */
    ARRAY(struct merge_fact) facts; /* about the whole recording */
};

struct merge {
    struct merge_part *parts;
    size_t count;
    const struct sink *sink;
    uint64_t time;
    bool several_hosts, dropped_host_samples;
    struct defined_ids defined;
    uint32_t frames[MAX_STACK_DEPTH];
};

/* Gives a record of the part the merged capture's ids and times. */
int merge_renumber(struct merge *merge, struct merge_part *part, struct record *record);

/* Pushes the start record and says where the parts' settings differ. Sets their offsets. */
int merge_begin(struct merge *merge);
int merge_keep_fact(struct merge_part *part, const struct fact_record *fact);
/* Says what else the reader of the results should know, and ends the capture if every part did. */
int merge_end(struct merge *merge);
int merge_notice(const struct merge *merge, bool hides_events, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
