/* Gives records of a run the ids of one file, and defines each thing there as it is first used. */
#pragma once

#include "rolling/glossary.h"

/* How much of a frame's description the file has. */
struct told {
    uint32_t symbols;
    bool call_site;
};

struct excerpt {
    const struct glossary *glossary;
    struct sink sink;
    uint64_t time, revision;
    struct scope scope;          /* from its own ids to the run's */
    struct scope own;            /* and back, with 0 for what it lacks */
    ARRAY(struct told) told;     /* by its own frame */
    struct map sources;          /* of the paths that its frames name */
    id_list processes;           /* the run's id for each of its own */
    struct map own_processes;    /* and back */
    uint32_t latest, own_latest; /* the process of the last record */
};

void excerpt_init(struct excerpt *excerpt, const struct glossary *glossary, struct sink sink);
void excerpt_free(struct excerpt *excerpt);
/* For a copy of the file as it is now, which will get no more events. `copy` needs freeing. */
int excerpt_copy(struct excerpt *copy, const struct excerpt *excerpt);

/* Takes any record but a definition, and changes it. */
int excerpt_push(struct excerpt *excerpt, struct record *record);
/* Whether symbols or sources have come for its frames since they were defined. */
bool excerpt_is_behind(struct excerpt *excerpt);
int excerpt_catch_up(struct excerpt *excerpt);
