/* What a record's stack says about one Python function: is the thread in it, and where? */
#pragma once

#include "capture/dictionary.h"

enum whereabouts {
    WHEREABOUTS_UNKNOWN,
    OUTSIDE_FUNCTION,
    INSIDE_FUNCTION,
};

struct sighting {
    enum whereabouts where;
    uint32_t line;          /* of the function's outermost call */
    uint64_t callers, spot; /* hashes: of the frames outside that call, and of the rest */
};

struct python_watch {
    const struct dictionary *dictionary;
    const char *function;
    struct map sightings; /* by stack */
};

/* The function's name is qualified, or any tail of that: `step` also finds `Trainer.step`. */
void python_watch_init(struct python_watch *watch, const struct dictionary *dictionary,
                       const char *function);
void python_watch_free(struct python_watch *watch);
int python_watch_sight(struct python_watch *watch, const struct record *record,
                       struct sighting *sighting);
