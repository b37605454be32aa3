#include "record/attacher.h"

#include "base/error.h"
#include "record/probed_group.h"

#include <xxhash.h>

/* Huge files have a queue of their own, so that an allocator's probes never wait behind them. */
enum {
    QUEUE_SMALL,
    QUEUE_HUGE,
    QUEUE_COUNT
};

struct queue {
    struct worker worker;
    struct placer *placer;
    struct map groups; /* struct probed_group, by attachment_key; the worker's own */
};

struct attacher {
    struct placer placer;
    struct queue queues[QUEUE_COUNT];
    struct worker lane_loader;
    struct job lane_loading;
};

struct order {
    struct attachment attachment;
    enum {
        ORDER_ATTACH,
        ORDER_RELEASE_GROUP,
        ORDER_RELEASE_PROCESS,
        ORDER_RELEASE_MODULE,
        ORDER_WITHDRAW_MODULE,
        ORDER_FORGET_MODULE /* which may have been freed: `detail` is its twin key */
    } kind;
};

void attacher_close_later(struct attacher *attacher, int fd)
{
    closer_submit(&attacher->placer.closer, fd, NULL, 0);
}

static void forget_module(struct queue *queue, const struct attachment *attachment)
{
    for (struct probed_group *probed = NULL; (probed = map_next(&queue->groups, probed));) {
        if (probed->module != attachment->module)
            continue;
        probed_group_free(queue->placer, probed);
        map_remove(&queue->groups, map_key_of(probed));
        probed = NULL;
    }
    programs_remove_entries(queue->placer->options.programs, attachment->detail);
}

static void run_order(struct job *job, void *context)
{
    struct order *order = (struct order *)job;
    struct attachment *attachment = &order->attachment;
    struct queue *queue = context;
    struct probed_group *probed;

    if (order->kind == ORDER_FORGET_MODULE) {
        forget_module(queue, attachment);
        return;
    }
    if (order->kind != ORDER_ATTACH && order->kind != ORDER_RELEASE_GROUP) {
        map_for_each (probed, &queue->groups) {
            if (order->kind == ORDER_RELEASE_PROCESS)
                probed_group_release(queue->placer, probed, attachment->pid);
            else if (probed->module == attachment->module && order->kind == ORDER_WITHDRAW_MODULE)
                probed_group_release(queue->placer, probed, EVERY_PROCESS);
            else if (probed->module == attachment->module)
                probed_group_give_up(queue->placer, probed);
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
        probed_group_attach(queue->placer, probed, attachment);
    else if (attachment->pid == EVERY_PROCESS)
        probed_group_give_up(queue->placer, probed);
    else
        probed_group_release(queue->placer, probed, attachment->pid);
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
    if (wanted.kind != ORDER_FORGET_MODULE)
        module_borrow(wanted.attachment.module);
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

int attacher_withdraw_module(struct attacher *attacher, const struct module *module)
{
    return submit(attacher, libraries[module->library].huge,
                  (struct order){{.module = module}, ORDER_WITHDRAW_MODULE});
}

int attacher_forget_module(struct attacher *attacher, const struct module *module)
{
    return submit(
        attacher, libraries[module->library].huge,
        (struct order){{.module = module, .detail = module_twin_key(module)}, ORDER_FORGET_MODULE});
}

/* If it fails, the library that needs a lane tries again, and tells why. */
static void load_lanes(struct job *job, void *programs)
{
    (void)job;
    programs_prepare_lanes(programs);
}

int attacher_prepare_lanes(struct attacher *attacher)
{
    if (worker_start(&attacher->lane_loader, load_lanes, attacher->placer.options.programs))
        return -1;
    worker_submit(&attacher->lane_loader, &attacher->lane_loading);
    return 0;
}

bool attacher_collect(struct attacher *attacher, struct attachment *outcome)
{
    struct job *job;

    closer_collect(&attacher->placer.closer);
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        while ((job = worker_collect(&attacher->queues[i].worker))) {
            struct order order = *(struct order *)job;
            free(job);
            if (order.kind != ORDER_FORGET_MODULE)
                module_give_back(order.attachment.module);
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
    attacher->placer.options = *options;
    int status = closer_start(&attacher->placer.closer);
    for (size_t i = 0; !status && i < QUEUE_COUNT; i++) {
        struct queue *queue = &attacher->queues[i];
        queue->placer = &attacher->placer;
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
            probed_group_give_up(&attacher->placer, probed);
    }
    worker_stop(&attacher->lane_loader);
}

void attacher_free(struct attacher *attacher)
{
    struct attachment unwanted;
    struct probed_group *probed;

    if (!attacher)
        return;
    attacher_stop(attacher);
    closer_stop(&attacher->placer.closer);
    while (attacher_collect(attacher, &unwanted))
        continue;
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        map_for_each (probed, &attacher->queues[i].groups)
            probed_group_free(&attacher->placer, probed);
        map_clear(&attacher->queues[i].groups);
    }
    free(attacher);
}
