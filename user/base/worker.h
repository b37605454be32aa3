/* A thread that runs slow jobs in order and hands each back when it is done. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

/* The first member of the caller's own job structure. */
struct job {
    STAILQ_ENTRY(job) link;
};

struct worker {
    void (*run)(struct job *job, void *context);
    void *context;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    STAILQ_HEAD(, job) waiting, finished;
    bool started, stopping;
};

int worker_start(struct worker *worker, void (*run)(struct job *, void *), void *context);
void worker_submit(struct worker *worker, struct job *job);
/* The oldest finished job, or NULL. */
struct job *worker_collect(struct worker *worker);
/* Runs the jobs that are waiting and ends the thread. They can still be collected. */
void worker_stop(struct worker *worker);
