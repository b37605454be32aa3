/* A stack as a person reads it: inlined calls spelled out, and the allocator's own part known. */
#pragma once

#include "capture/dictionary.h"

struct place {
    const struct frame *frame;
    const struct symbol *symbol; /* all zeroes if the frame has none */
};

struct places {
    ARRAY(struct place) list; /* innermost first */
    size_t caller;            /* the innermost place outside the allocators, or 0 if none is */
    const char *entry_call;   /* the acl or rt function that it went through, or NULL */
};

/* Release with array_free(&places->list). */
int places_of(struct places *places, const struct dictionary *dictionary, const struct stack *stack,
              enum layer layer);
