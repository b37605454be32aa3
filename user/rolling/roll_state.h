/* What the files of the roll share. */
#pragma once

#include "rolling/cut.h"
#include "rolling/roll.h"

enum snapshot_cause {
    SNAPSHOT_ASKED,
    SNAPSHOT_OF_OOM,
    SNAPSHOT_CAUSE_COUNT
};

typedef ARRAY(struct run_file *) run_file_list;

struct snapshots {
    run_file_list saved[SNAPSHOT_CAUSE_COUNT];
    bool wanted[SNAPSHOT_CAUSE_COUNT];
    uint64_t oom_due, next_oom_allowed; /* on the clock of roll_tend() */
    bool refused_oom;

    /* The one that is being copied. */
    struct run_file *copy;
    enum snapshot_cause cause;
    int source_fd;
    off_t copied;
};

struct roll {
    struct roll_options options;
    char stem[NAME_MAX - 31];
    struct glossary glossary;
    struct scope scope; /* of the recorder */

    struct run_file *current;
    uint32_t number;
    uint64_t carried_size; /* of its beginning */
    run_file_list sealed;  /* oldest first */
    struct cut_in_progress *cut;
    struct snapshots snapshots;

    uint64_t pushed; /* since the last roll_tend() */
    bool request_failed;
    uint64_t quiet_from; /* no request that has failed can still turn into an OOM */
    bool said_deleting, said_over_budget;
};

void roll_say(const struct roll *roll, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Deletes the oldest segments until so many more bytes fit, or only the present one is left. */
void roll_make_room(struct roll *roll, uint64_t bytes);

/* snapshots.c. With `hurry`, the present segment is about to end. */
void snapshots_tend(struct roll *roll, uint64_t now, bool hurry);
void snapshots_finish(struct roll *roll);
int snapshots_flush(const struct snapshots *snapshots);
uint64_t snapshots_size(const struct snapshots *snapshots);
void snapshots_free(struct snapshots *snapshots);
