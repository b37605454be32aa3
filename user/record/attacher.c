#include "record/attacher.h"

#include "base/error.h"
#include "record/examine.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>
#include <xxhash.h>

typedef ARRAY(int) fd_list;

/* One group's probes in one process, or in all. */
struct placement {
    pid_t pid, thread;
    uint64_t live_at;
    fd_list fds;
};

struct probed_group {
    const struct module *module;
    struct examination examination;
    ARRAY(struct placement) placements;
};

/* Huge files have a queue of their own, so that an allocator's probes never wait behind them. */
enum {
    QUEUE_SMALL,
    QUEUE_HUGE,
    QUEUE_COUNT
};

struct queue {
    struct worker worker;
    struct attacher *attacher;
    struct map groups; /* struct probed_group, by attachment_key; the worker's own */
};

/* Most of a close is a wait for the kernel's grace periods, and several can share one. */
#define CLOSER_COUNT 4

struct attacher {
    struct attacher_options options;
    struct queue queues[QUEUE_COUNT];
    struct worker closers[CLOSER_COUNT];
    atomic_uint closings;
    atomic_uint placings; /* that are under way */
};

struct order {
    struct attachment attachment;
    enum {
        ORDER_ATTACH,
        ORDER_RELEASE_GROUP,
        ORDER_RELEASE_PROCESS,
        ORDER_RELEASE_MODULE
    } kind;
};

struct closing {
    struct job job;
    int fd;
};

/* A close holds a lock that each new probe needs, and so would lengthen a new process's gap. */
static void run_closing(struct job *job, void *context)
{
    while (((struct attacher *)context)->placings)
        usleep(1000);
    close(((struct closing *)job)->fd);
}

void attacher_close_later(struct attacher *attacher, int fd)
{
    struct closing *closing = malloc(sizeof(*closing));

    if (!closing) {
        close(fd);
        return;
    }
    closing->fd = fd;
    worker_submit(&attacher->closers[attacher->closings++ % CLOSER_COUNT], &closing->job);
}

static void close_all(struct attacher *attacher, fd_list *fds)
{
    while (fds->count)
        attacher_close_later(attacher, fds->items[--fds->count]);
    array_free(fds);
}

/* `pid` is EVERY_PROCESS to release them all. */
static void release(struct attacher *attacher, struct probed_group *probed, pid_t pid)
{
    size_t kept = 0;

    array_for_each (placement, &probed->placements) {
        if (pid == EVERY_PROCESS || placement->pid == pid)
            close_all(attacher, &placement->fds);
        else
            probed->placements.items[kept++] = *placement;
    }
    probed->placements.count = kept;
}

/* All or nothing: allocations without their frees would look like a leak. */
static int open_all(struct attacher *attacher, request_list *requests, struct placement *placement)
{
    int status = array_reserve(&placement->fds, requests->count);
    bool in_batches =
        placement->thread == EVERY_PROCESS && programs_have_batches(attacher->options.programs);

    attacher->placings++;
    for (size_t i = 0; !status && i < requests->count;) {
        struct uprobe_request *request = &requests->items[i];
        int fd;

        request->thread = placement->thread;
        if (in_batches) {
            i += uprobe_open_batch(request, requests->count - i, &fd);
        } else {
            fd = uprobe_open(request);
            i++;
        }
        status = fd < 0 ? -1 : array_push(&placement->fds, fd);
    }
    attacher->placings--;
    placement->live_at = monotonic_ns();
    if (!status)
        return 0;
    bool thread_has_exited = errno == ESRCH;
    close_all(attacher, &placement->fds);
    return thread_has_exited ? 0 : -1;
}

static struct placement *placement_of(struct probed_group *probed, pid_t pid)
{
    array_for_each (placement, &probed->placements)
        if (placement->pid == pid)
            return placement;
    return array_push(&probed->placements, (struct placement){pid})
               ? NULL
               : array_last(&probed->placements);
}

static int place(struct attacher *attacher, struct probed_group *probed, enum scope scope,
                 struct attachment *attachment)
{
    pid_t thread = scope == SCOPE_HOST ? EVERY_PROCESS : attachment->thread;

    if (!probed->examination.requests[scope].count || !thread)
        return 0;
    struct placement *placement =
        placement_of(probed, scope == SCOPE_HOST ? EVERY_PROCESS : attachment->pid);
    if (!placement)
        return -1;
    if (placement->thread != thread) {
        /* The old thread may live on under a new id after an exec. Two sets would count twice. */
        while (placement->fds.count)
            close(placement->fds.items[--placement->fds.count]);
        placement->thread = thread;
        if (open_all(attacher, &probed->examination.requests[scope], placement))
            return -1;
    }
    attachment->live_at = MAX(attachment->live_at, placement->live_at);
    return 0;
}

static void give_up(struct attacher *attacher, struct probed_group *probed)
{
    release(attacher, probed, EVERY_PROCESS);
    for (size_t scope = 0; scope < SCOPE_COUNT; scope++)
        array_free(&probed->examination.requests[scope]);
}

static void attach(struct attacher *attacher, struct probed_group *probed,
                   struct attachment *attachment)
{
    if ((!probed->examination.done &&
         examine(&attacher->options, attachment, &probed->examination)) ||
        place(attacher, probed, SCOPE_HOST, attachment) ||
        place(attacher, probed, SCOPE_PROCESS, attachment)) {
        examination_fail(&probed->examination, attachment, error_message());
        give_up(attacher, probed);
    }
    attachment->per_process = probed->examination.requests[SCOPE_PROCESS].count;
    attachment->has_probes =
        attachment->per_process || probed->examination.requests[SCOPE_HOST].count;
    attachment->too_early = !probed->examination.done;
    attachment->problem = probed->examination.problem;
}

static void run_order(struct job *job, void *context)
{
    struct order *order = (struct order *)job;
    struct attachment *attachment = &order->attachment;
    struct queue *queue = context;
    struct probed_group *probed;

    if (order->kind == ORDER_RELEASE_PROCESS || order->kind == ORDER_RELEASE_MODULE) {
        map_for_each (probed, &queue->groups) {
            if (order->kind == ORDER_RELEASE_PROCESS)
                release(queue->attacher, probed, attachment->pid);
            else if (probed->module == attachment->module)
                give_up(queue->attacher, probed);
        }
        return;
    }
    probed = map_ensure(&queue->groups, attachment_key(attachment));
    if (!probed) {
        attachment->problem = "a library is not traced: out of memory";
        return;
    }
    probed->module = attachment->module;
    if (order->kind == ORDER_ATTACH)
        attach(queue->attacher, probed, attachment);
    else if (attachment->pid == EVERY_PROCESS)
        give_up(queue->attacher, probed);
    else
        release(queue->attacher, probed, attachment->pid);
}

uint64_t attachment_key(const struct attachment *attachment)
{
    uint64_t facts[] = {(uintptr_t)attachment->module, attachment->group, attachment->detail};

    return XXH3_64bits(facts, sizeof(facts));
}

static int submit(struct attacher *attacher, bool huge, struct order wanted)
{
    struct worker *worker = &attacher->queues[huge ? QUEUE_HUGE : QUEUE_SMALL].worker;

    if (!worker->started)
        return 0;
    struct order *order = malloc(sizeof(*order));
    if (!order)
        return fail_no_memory();
    *order = wanted;
    worker_submit(worker, &order->attachment.job);
    return 0;
}

int attacher_attach(struct attacher *attacher, const struct attachment *wanted)
{
    return submit(attacher, libraries[wanted->module->library].huge,
                  (struct order){*wanted, ORDER_ATTACH});
}

int attacher_release(struct attacher *attacher, const struct attachment *unwanted)
{
    return submit(attacher, libraries[unwanted->module->library].huge,
                  (struct order){*unwanted, ORDER_RELEASE_GROUP});
}

int attacher_release_process(struct attacher *attacher, pid_t pid)
{
    struct order order = {{.pid = pid}, ORDER_RELEASE_PROCESS};

    return submit(attacher, false, order) ? -1 : submit(attacher, true, order);
}

int attacher_release_module(struct attacher *attacher, const struct module *module)
{
    return submit(attacher, libraries[module->library].huge,
                  (struct order){{.module = module}, ORDER_RELEASE_MODULE});
}

bool attacher_collect(struct attacher *attacher, struct attachment *outcome)
{
    struct job *job;

    for (size_t i = 0; i < CLOSER_COUNT; i++)
        while ((job = worker_collect(&attacher->closers[i])))
            free(job);
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        while ((job = worker_collect(&attacher->queues[i].worker))) {
            struct order order = *(struct order *)job;
            free(job);
            *outcome = order.attachment;
            if (order.kind == ORDER_ATTACH)
                return true;
        }
    }
    return false;
}

struct attacher *attacher_start(const struct attacher_options *options)
{
    struct attacher *attacher = calloc(1, sizeof(*attacher));

    if (!attacher) {
        fail_no_memory();
        return NULL;
    }
    attacher->options = *options;
    int status = 0;
    for (size_t i = 0; !status && i < CLOSER_COUNT; i++)
        status = worker_start(&attacher->closers[i], run_closing, attacher);
    for (size_t i = 0; !status && i < QUEUE_COUNT; i++) {
        struct queue *queue = &attacher->queues[i];
        queue->attacher = attacher;
        queue->groups = MAP_OF(struct probed_group);
        status = worker_start(&queue->worker, run_order, queue);
    }
    if (status) {
        attacher_free(attacher);
        return NULL;
    }
    return attacher;
}

void attacher_stop(struct attacher *attacher)
{
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        struct probed_group *probed;

        worker_stop(&attacher->queues[i].worker);
        map_for_each (probed, &attacher->queues[i].groups)
            give_up(attacher, probed);
    }
}

void attacher_free(struct attacher *attacher)
{
    struct attachment unwanted;
    struct probed_group *probed;

    if (!attacher)
        return;
    attacher_stop(attacher);
    for (size_t i = 0; i < CLOSER_COUNT; i++)
        worker_stop(&attacher->closers[i]);
    while (attacher_collect(attacher, &unwanted))
        continue;
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        map_for_each (probed, &attacher->queues[i].groups) {
            free(probed->examination.problem);
            array_free(&probed->placements);
        }
        map_clear(&attacher->queues[i].groups);
    }
    free(attacher);
}
