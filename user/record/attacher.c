#include "record/attacher.h"

#include "base/error.h"
#include "record/closer.h"
#include "record/examine.h"

#include <errno.h>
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
    struct examination spare; /* for a process without its main thread, which a batch needs */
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

struct attacher {
    struct attacher_options options;
    struct queue queues[QUEUE_COUNT];
    struct closer closer;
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
    closer_submit(&attacher->closer, fd, NULL, 0);
}

static void close_all(struct attacher *attacher, const struct module *module,
                      struct placement *placement)
{
    array_for_each (fd, &placement->fds)
        closer_submit(&attacher->closer, *fd, module, placement->pid);
    array_free(&placement->fds);
}

/* `pid` is EVERY_PROCESS to release them all. */
static void release(struct attacher *attacher, struct probed_group *probed, pid_t pid)
{
    size_t kept = 0;

    array_for_each (placement, &probed->placements) {
        if (pid == EVERY_PROCESS || placement->pid == pid)
            close_all(attacher, probed->module, placement);
        else
            probed->placements.items[kept++] = *placement;
    }
    probed->placements.count = kept;
}

/* All or nothing: allocations without their frees would look like a leak. */
static int open_all(struct attacher *attacher, const struct module *module, request_list *requests,
                    bool in_batches, struct placement *placement)
{
    int status = array_reserve(&placement->fds, requests->count);

    /* Single probes fall silent with their thread. A batch fires for as long as its process does.
     */
    if (placement->pid == EVERY_PROCESS ||
        programs_have_process_batches(attacher->options.programs))
        closer_wait_for(&attacher->closer, module, placement->pid);
    attacher->closer.placings++;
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
    attacher->closer.placings--;
    placement->live_at = monotonic_ns();
    if (!status)
        return 0;
    bool thread_has_exited = errno == ESRCH;
    close_all(attacher, module, placement);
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

static int open_placement(struct attacher *attacher, struct probed_group *probed, enum scope scope,
                          const struct attachment *attachment, struct placement *placement)
{
    struct examination *examination = &probed->examination;

    if (module_was_copied_up(probed->module))
        return fail("its overlay filesystem has put a copy in place of the file that is mapped");
    if (scope == SCOPE_PROCESS && !examination->singly && placement->thread != placement->pid) {
        examination = &probed->spare;
        examination->singly = examination->spare = true;
        if (!examination->done && examine(&attacher->options, attachment, examination))
            return -1;
    }
    bool in_batches = scope == SCOPE_HOST ? programs_have_batches(attacher->options.programs)
                                          : !examination->singly;
    return open_all(attacher, probed->module, &examination->requests[scope], in_batches, placement);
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
        if (open_placement(attacher, probed, scope, attachment, placement))
            return -1;
    }
    attachment->live_at = MAX(attachment->live_at, placement->live_at);
    return 0;
}

static void give_up(struct attacher *attacher, struct probed_group *probed)
{
    release(attacher, probed, EVERY_PROCESS);
    for (size_t scope = 0; scope < SCOPE_COUNT; scope++) {
        array_free(&probed->examination.requests[scope]);
        array_free(&probed->spare.requests[scope]);
    }
}

static void free_group(struct attacher *attacher, struct probed_group *probed)
{
    give_up(attacher, probed);
    free(probed->examination.problem);
    free(probed->spare.problem);
    array_free(&probed->placements);
}

static void forget_module(struct queue *queue, const struct attachment *attachment)
{
    for (struct probed_group *probed = NULL; (probed = map_next(&queue->groups, probed));) {
        if (probed->module != attachment->module)
            continue;
        free_group(queue->attacher, probed);
        map_remove(&queue->groups, map_key_of(probed));
        probed = NULL;
    }
    programs_remove_entries(queue->attacher->options.programs, attachment->detail);
}

static void attach(struct attacher *attacher, struct probed_group *probed,
                   struct attachment *attachment)
{
    probed->examination.singly = !programs_have_process_batches(attacher->options.programs);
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
    attachment->misses_blocks = probed->examination.misses_blocks;
    attachment->too_early = !probed->examination.done;
    attachment->problem = probed->examination.problem;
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
                release(queue->attacher, probed, attachment->pid);
            else if (probed->module == attachment->module && order->kind == ORDER_WITHDRAW_MODULE)
                release(queue->attacher, probed, EVERY_PROCESS);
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

bool attacher_collect(struct attacher *attacher, struct attachment *outcome)
{
    struct job *job;

    closer_collect(&attacher->closer);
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
    attacher->options = *options;
    int status = closer_start(&attacher->closer);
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
    closer_stop(&attacher->closer);
    while (attacher_collect(attacher, &unwanted))
        continue;
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        map_for_each (probed, &attacher->queues[i].groups)
            free_group(attacher, probed);
        map_clear(&attacher->queues[i].groups);
    }
    free(attacher);
}
