/* Something that is wrong with the job, with its evidence. */
#pragma once

#include "base/array.h"
#include "ledger/book.h"

/* Worst first. */
enum finding_kind {
    FINDING_OOM,
    FINDING_HOST_OOM_KILL,
    FINDING_LEAK,
    FINDING_UNREACHABLE,
    FINDING_ODD_RANK,
    FINDING_FRAGMENTATION,
    FINDING_HOST_GROWTH,
    FINDING_UNRELEASED_HANDLES,
    FINDING_LATE_RELEASE,
    FINDING_KIND_COUNT
};

struct finding {
    enum finding_kind kind;
    uint64_t weight;                  /* in bytes; it orders the findings of one kind */
    const struct process *process;    /* can be NULL */
    const struct book *book;          /* can be NULL */
    ARRAY(const struct site *) sites; /* to look at, the most telling first */
    char *text;                       /* one sentence */
    ARRAY(char *) evidence;           /* a sentence each */
    char *advice;                     /* what to try */
    uint32_t freeing_stack;           /* of a late release, or 0 */
    bool suppressed;                  /* diagnose() sets it */
};

typedef ARRAY(struct finding) finding_list;

/* As in JSON, such as "late_release". */
const char *finding_kind_name(enum finding_kind kind);

/* The pointer lasts until the next one is added. NULL when memory runs out. */
struct finding *finding_add(finding_list *findings, enum finding_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
int finding_add_evidence(struct finding *finding, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
int finding_advise(struct finding *finding, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void findings_free(finding_list *findings);
