/* Copies the source files that frames name into the capture, for --source. */
#pragma once

#include "record/journal.h"
#include "record/sources_access.h"

struct sources_kept {
    bool wanted;

    /* The draining thread's. */
    struct map viewpoints; /* struct viewpoint *, by its hash */
    struct map sightings;  /* by pid */

    /* The namer's, until it has stopped. */
    struct map tried;    /* by viewpoint and path */
    struct map stored;   /* by path and contents */
    struct map outcomes; /* the best for each path */
    uint64_t stored_bytes;
};

/* A file that was looked for. It owns its strings. */
struct source_copy {
    char *path, *text;
    enum source_outcome outcome;
};

typedef ARRAY(struct source_copy) source_copies;

void sources_kept_init(struct sources_kept *sources, bool wanted);
void sources_kept_free(struct sources_kept *sources);

/* The rights that a process has had since `time`, or safe ones if it has ended. Can be NULL. */
const struct viewpoint *sources_viewpoint(struct sources_kept *sources,
                                          const struct live_process *process, uint64_t time);
/* Looks at a process early, in case it has ended by the time that its stacks are read. */
void sources_meet(struct sources_kept *sources, const struct live_process *process);
void sources_forget(struct sources_kept *sources, pid_t pid, bool by_exec);

/* On the namer's thread. Appends the file, unless the capture has all that this could tell. */
void sources_copy(struct sources_kept *sources, const struct viewpoint *viewpoint, const char *path,
                  source_copies *copies);
int source_copy_write(const struct source_copy *copy, struct journal *journal);
/* Says how many files were left out, and why. */
int sources_write_refusals(const struct sources_kept *sources, struct journal *journal);
