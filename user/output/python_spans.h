/*
 * Turns samples of Python stacks into calls with a start and an end. A call goes on for as long as
 * its function, and every caller's function and line, stay the same.
 */
#pragma once

#include "analysis/summary.h"

struct python_span {
    const struct frame *frame;
    const struct process *process;
    uint32_t tid;
    uint64_t start, end;
    bool unfinished; /* the recording ended first */
};

struct python_spans {
    const struct summary *summary;
    /* Gets callees before their callers, and only the spans that reach into a chosen step. */
    int (*write)(void *context, const struct python_span *span);
    void *context;
    struct map threads;
    ARRAY(const struct frame *) sampled; /* outermost first */
};

void python_spans_init(struct python_spans *spans, const struct summary *summary,
                       int (*write)(void *context, const struct python_span *span), void *context);
void python_spans_free(struct python_spans *spans);

/* Takes any event of a replay. */
int python_spans_push(struct python_spans *spans, const struct event *event);
/* After the replay, for the calls that are still open. */
int python_spans_finish(struct python_spans *spans);

/* The vendor's FuncInfo, `file(line): function`, with the line on which the function starts. */
void python_span_name(const struct python_span *span, char *name, size_t size);
