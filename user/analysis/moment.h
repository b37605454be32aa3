/* Stops a replay at the instant of --at, for each book. */
#pragma once

#include "analysis/holder_options.h"
#include "analysis/replay.h"

struct moment_visitor {
    /*
     * Once for each of the summary's books that exists at the instant, in a process that is
     * running. The book is the replay's, and its process's blocks can be walked.
     */
    int (*visit)(void *context, const struct book *book, uint64_t time);
    struct observer observer; /* its `event` and `step_ended` are optional; it has the context */
    bool ignores_filter;      /* the books that the filter hides are visited too */
};

/* Fails, with the reason, if the capture has no such instant. */
int moment_visit(const struct summary *summary, struct moment moment,
                 const struct moment_visitor *visitor);
/* "peak", "oom", "end", "time" or "last allocation". */
const char *moment_name(struct moment moment);
/* What MOMENT_BEFORE_TEARDOWN means for one of the summary's books. Others stay as they are. */
struct moment moment_for(const struct summary *summary, struct moment moment,
                         const struct book *book);
/* False for an imported file whose times only put its records in order. */
bool summary_has_times(const struct summary *summary);
