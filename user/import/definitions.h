/*
 * The names, frames and stacks of an imported file. They are kept until the start record is known.
 * After a failure ids are 0, and definitions_push() fails, so callers need not check each one.
 */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "capture/codec.h"

struct definitions {
    ARRAY(struct record) records;
    ARRAY(void *) owned;
    struct map texts, ids; /* by a hash of what they stand for */
    struct defined_ids defined;
    bool failed;
};

struct imported_frame {
    bool python;
    const char *module, *function, *file; /* each can be NULL */
    uint64_t address;                     /* in the module; 0 if only the function is known */
    uint64_t offset;                      /* within the function */
    uint32_t line;
};

void definitions_init(struct definitions *definitions);
void definitions_free(struct definitions *definitions);

/* A copy that lasts as long as the definitions. NULL gives NULL. */
const char *define_text(struct definitions *definitions, const char *text);
/* 0 for NULL or an empty text. */
uint32_t define_name(struct definitions *definitions, const char *text);
uint32_t define_frame(struct definitions *definitions, const struct imported_frame *frame);
/* The stack's own id is ignored. 0 if it has no frames. */
uint32_t define_stack(struct definitions *definitions, struct stack_record stack);

/* A stack of one made-up frame. In brackets, the text is not shortened like a function's name. */
uint32_t define_remark(struct definitions *definitions, const char *text);
/* Stands in for a missing stack, so that blocks of one size make a site. */
uint32_t define_size_stack(struct definitions *definitions, uint64_t size);

/* Pushes the start record, which gets its stamp here, then FACT_ORIGIN and the definitions. */
int definitions_push(const struct definitions *definitions, struct start_record start,
                     const char *origin, const struct sink *sink);
/* Pushes a notice at the time of the record before. */
int push_notice(const struct sink *sink, bool hides_events, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
