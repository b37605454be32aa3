/*
 * Small made-up recordings, which between them have every kind of record. tests/captures/ keeps
 * them as each release wrote them, so add a job rather than change one.
 */
#pragma once

#include "capture/record.h"

enum made_job {
    MADE_MARKED,    /* two ranks with mstx steps, a pool, operators and an OOM */
    MADE_OPTIMIZER, /* PyTorch's ranges tell the steps */
    MADE_LOOP,      /* only a loop's rhythm does */
    MADE_HOST,      /* the heap, maps and samples */
    MADE_TIMED,     /* --api, and virtual memory */
    MADE_ROLLED,    /* a second segment, with the state of the first */
    MADE_JOB_COUNT
};

void made_job_push(enum made_job job, struct sink sink);
/* Takes over the descriptor. */
void made_job_write(enum made_job job, int fd);

/* Writes MADE_MARKED to this file of the present folder, unless it is there. */
#define MADE_CAPTURE "made.mslk"
void made_capture_ensure(void);
