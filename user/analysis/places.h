/* A stack as a person reads it: inlined calls spelled out, and each place's part known. */
#pragma once

#include "capture/dictionary.h"

enum place_role {
    PLACE_PLUMBING, /* an allocator's own, or PyTorch's dispatcher */
    PLACE_NATIVE,
    PLACE_PYTHON_LIBRARY,
    PLACE_PYTHON_USER,
};

struct place {
    const struct frame *frame;
    const struct symbol *symbol; /* all zeroes if the frame has none */
    enum place_role role;
};

struct places {
    ARRAY(struct place) list; /* innermost first */
    size_t caller;            /* the innermost place outside the allocators, or 0 if none is */
    size_t headline;          /* the innermost of those whose role comes last, from the caller on */
    char via[128];            /* the operator and the acl or rt call that it went through */
};

/* Release with array_free(&places->list). */
int places_of(struct places *places, const struct dictionary *dictionary, const struct stack *stack,
              enum layer layer);
/* PLACE_NATIVE for any native frame. */
enum place_role frame_role(const struct frame *frame);
