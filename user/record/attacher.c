#include "record/attacher.h"

#include "base/error.h"
#include "probe/search.h"
#include "record/uprobe.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

typedef ARRAY(int) fd_list;

/* One module's probes in one process, or in all. */
struct placement {
    pid_t pid, thread;
    uint64_t live_at;
    fd_list fds;
};

struct probed_module {
    bool examined;
    char *problem;
    ARRAY(struct uprobe_request) requests; /* in the order of attachment */
    ARRAY(struct placement) placements;
};

/* Known libraries have a queue of their own, so that they never wait behind a huge symbol table. */
enum {
    QUEUE_LIBRARIES,
    QUEUE_OTHER_FILES,
    QUEUE_COUNT
};

struct queue {
    struct worker worker;
    struct attacher *attacher;
    struct map modules; /* struct probed_module, by the module's address; the worker's own */
};

struct attacher {
    struct attacher_options options;
    struct queue queues[QUEUE_COUNT];
    struct worker closer;
};

struct order {
    struct attachment attachment;
    enum {
        ORDER_ATTACH,
        ORDER_RELEASE_PROCESS,
        ORDER_RELEASE_MODULE
    } kind;
};

struct closing {
    struct job job;
    int fd;
};

static void run_closing(struct job *job, void *context)
{
    (void)context;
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
    worker_submit(&attacher->closer, &closing->job);
}

static void close_all(struct attacher *attacher, fd_list *fds)
{
    while (fds->count)
        attacher_close_later(attacher, fds->items[--fds->count]);
    array_free(fds);
}

/* `pid` is EVERY_PROCESS to release them all. */
static void release(struct attacher *attacher, struct probed_module *probed, pid_t pid)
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

/* The result comes first, so that no call is seen to begin whose end would be missed. */
static int add_requests(const struct attacher *attacher, const struct module *module,
                        const struct found_probe *probe, struct probed_module *probed)
{
    struct programs *programs = attacher->options.programs;
    const struct probe_plan *plan = &probe->plan;
    struct uprobe_request request = {.file_fd = module->fd};
    struct probe_spec spec = {
        .row = (uint16_t)(probe->row - catalogue),
        .actions = call_shape_of(probe->row)->actions,
        .frame_size = plan->frame_size,
    };

    if (array_reserve(&probed->requests, probed->requests.count + plan->exit_count + 2))
        return -1;
    memcpy(spec.arg_registers, plan->arg_registers, sizeof(spec.arg_registers));
    if (!attacher->options.stacks)
        spec.actions &= ~PROBE_STACK;
    if (plan->route == ROUTE_NONE)
        spec.actions &= ~PROBE_AWAITS;

    size_t results = plan->route == ROUTE_EXITS ? plan->exit_count : plan->route != ROUTE_NONE;
    request.on_return = plan->route == ROUTE_RETURN_PROBE;
    request.program_fd =
        request.on_return ? programs_return_fd(programs) : programs_exit_fd(programs);
    for (size_t i = 0; i < results; i++) {
        request.offset = request.on_return ? plan->return_offset : plan->exit_offsets[i];
        probed->requests.items[probed->requests.count++] = request;
    }
    request.on_return = false;
    request.offset = plan->entry_offset;
    request.program_fd =
        programs_add_entry(programs, module_twin_key(module), request.offset, spec);
    return request.program_fd < 0 ? -1 : array_push(&probed->requests, request);
}

static void note_problem(struct probed_module *probed, const struct module *module,
                         const char *what, const char *why)
{
    if (!probed->problem &&
        asprintf(&probed->problem, "%s%s is not traced: %s", what, module->path, why) < 0)
        probed->problem = NULL;
}

static int examine(const struct attacher *attacher, const struct module *module,
                   struct probed_module *probed)
{
    found_probes found = {0};

    if (module->fd < 0)
        return fail("the file could not be opened before its process ended");
    if (search_file(module->fd, module->library, attacher->options.return_probes_allowed, &found))
        return module->library == LIBRARY_OTHER ? 0 : -1;
    int status = search_check_essentials(&found, module->library);
    for (size_t i = 0; !status && i < found.count; i++) {
        if (found.items[i].problem)
            note_problem(probed, module, "part of ", found.items[i].problem);
        else
            status = add_requests(attacher, module, &found.items[i], probed);
    }
    search_free(&found);
    return status;
}

/* All or nothing: allocations without their frees would look like a leak. */
static int place(struct attacher *attacher, struct probed_module *probed,
                 struct placement placement)
{
    int status = array_reserve(&placement.fds, probed->requests.count);

    for (size_t i = 0; !status && i < probed->requests.count; i++) {
        probed->requests.items[i].thread = placement.thread;
        int fd = uprobe_open(&probed->requests.items[i]);
        status = fd < 0 ? -1 : array_push(&placement.fds, fd);
    }
    placement.live_at = monotonic_ns();
    if (!status && !array_push(&probed->placements, placement))
        return 0;
    bool thread_has_exited = errno == ESRCH;
    close_all(attacher, &placement.fds);
    return thread_has_exited ? 0 : -1;
}

static int attach(struct attacher *attacher, struct probed_module *probed,
                  struct attachment *attachment)
{
    struct placement wanted = {EVERY_PROCESS, EVERY_PROCESS};

    if (!probed->examined) {
        probed->examined = true;
        if (examine(attacher, attachment->module, probed))
            return -1;
    }
    if (libraries[attachment->module->library].per_process)
        wanted = (struct placement){attachment->pid, attachment->thread};
    if (!probed->requests.count || !wanted.pid)
        return 0;

    array_for_each (placement, &probed->placements) {
        if (placement->pid == wanted.pid && placement->thread == wanted.thread) {
            attachment->live_at = placement->live_at;
            return 0;
        }
    }
    release(attacher, probed, wanted.pid); /* they were bound to a thread that has exited */
    int status = place(attacher, probed, wanted);
    attachment->live_at = monotonic_ns();
    return status;
}

static void run_order(struct job *job, void *context)
{
    struct order *order = (struct order *)job;
    struct attachment *attachment = &order->attachment;
    struct queue *queue = context;
    struct probed_module *probed;

    if (order->kind == ORDER_RELEASE_PROCESS) {
        map_for_each (probed, &queue->modules)
            release(queue->attacher, probed, attachment->pid);
        return;
    }
    probed = map_ensure(&queue->modules, (uintptr_t)attachment->module);
    if (!probed) {
        attachment->problem = "a library is not traced: out of memory";
    } else if (order->kind == ORDER_RELEASE_MODULE) {
        release(queue->attacher, probed, EVERY_PROCESS);
        probed->requests.count = 0;
    } else {
        if (attach(queue->attacher, probed, attachment)) {
            note_problem(probed, attachment->module, "", error_message());
            probed->requests.count = 0;
        }
        attachment->has_probes = probed->requests.count;
        attachment->problem = probed->problem;
    }
}

static int submit(struct attacher *attacher, struct order wanted)
{
    const struct module *module = wanted.attachment.module;
    bool other = module && module->library == LIBRARY_OTHER;
    struct order *order = malloc(sizeof(*order));

    if (!order)
        return fail_no_memory();
    *order = wanted;
    worker_submit(&attacher->queues[other ? QUEUE_OTHER_FILES : QUEUE_LIBRARIES].worker,
                  &order->attachment.job);
    return 0;
}

int attacher_attach(struct attacher *attacher, const struct attachment *wanted)
{
    return submit(attacher, (struct order){*wanted, ORDER_ATTACH});
}

int attacher_release_process(struct attacher *attacher, pid_t pid)
{
    return submit(attacher, (struct order){{.pid = pid}, ORDER_RELEASE_PROCESS});
}

int attacher_release_module(struct attacher *attacher, const struct module *module)
{
    return submit(attacher, (struct order){{.module = module}, ORDER_RELEASE_MODULE});
}

bool attacher_collect(struct attacher *attacher, struct attachment *outcome)
{
    struct job *job;

    while ((job = worker_collect(&attacher->closer)))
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
    int status = worker_start(&attacher->closer, run_closing, NULL);
    for (size_t i = 0; !status && i < QUEUE_COUNT; i++) {
        struct queue *queue = &attacher->queues[i];
        queue->attacher = attacher;
        queue->modules = MAP_OF(struct probed_module);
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
        struct probed_module *probed;

        worker_stop(&attacher->queues[i].worker);
        map_for_each (probed, &attacher->queues[i].modules)
            release(attacher, probed, EVERY_PROCESS);
    }
}

void attacher_free(struct attacher *attacher)
{
    struct attachment unwanted;
    struct probed_module *probed;

    if (!attacher)
        return;
    attacher_stop(attacher);
    worker_stop(&attacher->closer);
    while (attacher_collect(attacher, &unwanted))
        continue;
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        map_for_each (probed, &attacher->queues[i].modules) {
            free(probed->problem);
            array_free(&probed->requests);
            array_free(&probed->placements);
        }
        map_clear(&attacher->queues[i].modules);
    }
    free(attacher);
}
