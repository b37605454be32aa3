#include "base/worker.h"

#include "base/error.h"

#include <errno.h>

static void *serve(void *argument)
{
    struct worker *worker = argument;

    pthread_mutex_lock(&worker->lock);
    while (!worker->stopping || !STAILQ_EMPTY(&worker->waiting)) {
        struct job *job = STAILQ_FIRST(&worker->waiting);
        if (!job) {
            pthread_cond_wait(&worker->changed, &worker->lock);
            continue;
        }
        pthread_mutex_unlock(&worker->lock);
        worker->run(job, worker->context);
        pthread_mutex_lock(&worker->lock);
        STAILQ_REMOVE_HEAD(&worker->waiting, link);
        STAILQ_INSERT_TAIL(&worker->finished, job, link);
    }
    pthread_mutex_unlock(&worker->lock);
    return NULL;
}

int worker_start(struct worker *worker, void (*run)(struct job *, void *), void *context)
{
    *worker = (struct worker){
        .run = run,
        .context = context,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    STAILQ_INIT(&worker->waiting);
    STAILQ_INIT(&worker->finished);
    errno = pthread_create(&worker->thread, NULL, serve, worker);
    if (errno)
        return fail("cannot start a thread: %m; raise the limit on processes (ulimit -u)");
    worker->started = true;
    return 0;
}

void worker_submit(struct worker *worker, struct job *job)
{
    pthread_mutex_lock(&worker->lock);
    STAILQ_INSERT_TAIL(&worker->waiting, job, link);
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
}

struct job *worker_collect(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    struct job *job = STAILQ_FIRST(&worker->finished);
    if (job)
        STAILQ_REMOVE_HEAD(&worker->finished, link);
    pthread_mutex_unlock(&worker->lock);
    return job;
}

void worker_stop(struct worker *worker)
{
    if (!worker->started)
        return;
    pthread_mutex_lock(&worker->lock);
    worker->stopping = true;
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    pthread_join(worker->thread, NULL);
    worker->started = false;
}
