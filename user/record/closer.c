#include "record/closer.h"

#include <unistd.h>
#include <xxhash.h>

struct closing {
    struct job job;
    int fd;
    const struct module *module;
    size_t bucket;
};

static size_t bucket_of(const struct module *module, pid_t pid)
{
    uint64_t facts[] = {(uintptr_t)module, (uint64_t)pid};

    return XXH3_64bits(facts, sizeof(facts)) % CLOSER_BUCKETS;
}

static void run_closing(struct job *job, void *context)
{
    const struct closing *closing = (struct closing *)job;
    struct closer *closer = context;

    while (closer->placings)
        usleep(1000);
    close(closing->fd);
    closer->pending[closing->bucket]--;
    module_give_back(closing->module);
}

int closer_start(struct closer *closer)
{
    for (size_t i = 0; i < CLOSER_THREADS; i++) {
        if (worker_start(&closer->workers[i], run_closing, closer))
            return -1;
        pthread_setname_np(closer->workers[i].thread, "msleaks-closer");
    }
    return 0;
}

void closer_stop(struct closer *closer)
{
    for (size_t i = 0; i < CLOSER_THREADS; i++)
        worker_stop(&closer->workers[i]);
    closer_collect(closer);
}

void closer_submit(struct closer *closer, int fd, const struct module *module, pid_t pid)
{
    struct closing *closing = malloc(sizeof(*closing));

    if (!closing) {
        close(fd);
        return;
    }
    *closing = (struct closing){.fd = fd, .module = module, .bucket = bucket_of(module, pid)};
    closer->pending[closing->bucket]++;
    module_borrow(module);
    worker_submit(&closer->workers[closer->turn++ % CLOSER_THREADS], &closing->job);
}

void closer_wait_for(const struct closer *closer, const struct module *module, pid_t pid)
{
    while (closer->pending[bucket_of(module, pid)])
        usleep(1000);
}

void closer_collect(struct closer *closer)
{
    for (size_t i = 0; i < CLOSER_THREADS; i++)
        for (struct job *job; (job = worker_collect(&closer->workers[i]));)
            free(job);
}
