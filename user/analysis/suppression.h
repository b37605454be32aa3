/* The rules of --suppress, which name the sites that a team has accepted. */
#pragma once

#include "base/array.h"
#include "base/util.h"

struct summary;

struct suppression {
    char *label;   /* FILE:ROW: RULE, for messages */
    char *pattern; /* of a function, file or library; NULL in a rule by id */
    uint32_t line; /* 0 is any */
    uint64_t id;
};

typedef ARRAY(struct suppression) suppression_list;

/* Adds a file's rules. On failure the message says only what was expected. */
int suppressions_read(suppression_list *rules, const char *path);
void suppressions_free(suppression_list *rules);
/* Marks the summary's sites, and lists the rules that match none. */
int suppressions_apply(struct summary *summary);
