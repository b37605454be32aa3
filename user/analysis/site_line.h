/* The line to look at for a site, as text. It can hold any bytes that the target had. */
#pragma once

#include "analysis/places.h"
#include "analysis/summary.h"

struct place_text {
    char text[192];
};

/* As `train.py:88 in step`, or `function file:line`, or as much of that as is known. */
struct place_text place_describe(const struct place *place);
/* The stack's headline: the user's own line where it has one. "?" if there is none. */
struct place_text stack_line(const struct summary *summary, uint32_t stack, enum layer layer);
/* The same for a site. Without a stack, a phrase that can be the subject of a sentence. */
struct place_text site_line(const struct summary *summary, const struct site *site);
/* False without a stack, and for the made-up one by which an import tells sizes apart. */
bool site_has_code(const struct summary *summary, const struct site *site);
/* Why a site has no stack. */
struct place_text site_without_stack(const struct summary *summary, const struct site *site);
