/* The source files of --source that an excerpt's frames name. */
#pragma once

#include "rolling/excerpt.h"

struct told_source {
    const char *path; /* the glossary owns it */
    bool any;
    enum source_outcome outcome;
};

/* `path` can be NULL. */
int excerpt_want_source(struct excerpt *excerpt, const char *path);
bool excerpt_lacks_sources(const struct excerpt *excerpt);
int excerpt_send_sources(struct excerpt *excerpt);
