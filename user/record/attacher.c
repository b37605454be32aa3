#include "record/attacher.h"

#include "base/error.h"
#include "calls/marks.h"
#include "probe/search.h"
#include "record/uprobe.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

typedef ARRAY(int) fd_list;

/* One module's probes in one process, or in all. */
struct placement {
    pid_t pid, thread;
    uint64_t live_at;
    fd_list fds;
};

enum scope {
    SCOPE_HOST,
    SCOPE_PROCESS,
    SCOPE_COUNT,
};

typedef ARRAY(struct uprobe_request) request_list;

struct probed_module {
    bool examined;
    char *problem;
    request_list requests[SCOPE_COUNT]; /* in the order of attachment */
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
    struct map modules; /* struct probed_module, by the module's address; the worker's own */
};

/* Most of a close is a wait for the kernel's grace periods, and several can share one. */
#define CLOSER_COUNT 4

struct attacher {
    struct attacher_options options;
    struct queue queues[QUEUE_COUNT];
    struct worker closers[CLOSER_COUNT];
    atomic_uint closings;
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
    worker_submit(&attacher->closers[attacher->closings++ % CLOSER_COUNT], &closing->job);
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

/*
 * Results go before all entries, so that no call is seen to begin whose end would be missed, and
 * so that like requests stand together.
 */
static int add_requests(const struct attacher *attacher, const struct module *module,
                        const struct found_probe *probe, uint32_t more_actions, bool per_process,
                        request_list *requests)
{
    struct programs *programs = attacher->options.programs;
    const struct probe_plan *plan = &probe->plan;
    struct uprobe_request request = {.file_fd = module->fd};
    struct probe_spec spec = {
        .row = (uint16_t)(probe->row - catalogue),
        .kind = probe->row->kind,
        .actions = call_shape_of(probe->row)->actions | more_actions,
        .frame_size = plan->frame_size,
        .arg_count = call_shape_of(probe->row)->argument_count,
    };

    if (array_reserve(requests, requests->count + plan->exit_count + 2))
        return -1;
    memcpy(spec.arg_registers, plan->arg_registers, sizeof(spec.arg_registers));
    if (!attacher->options.stacks)
        spec.actions &= ~(PROBE_STACK | PROBE_PYTHON_STACK);
    if (plan->route == ROUTE_NONE)
        spec.actions &= ~PROBE_AWAITS;

    size_t results = plan->route == ROUTE_EXITS ? plan->exit_count : plan->route != ROUTE_NONE;
    request.on_return = plan->route == ROUTE_RETURN_PROBE;
    request.program_fd = results ? programs_result_fd(programs, request.on_return, per_process) : 0;
    if (request.program_fd < 0)
        return -1;
    for (size_t i = 0; i < results; i++) {
        request.offset = request.on_return ? plan->return_offset : plan->exit_offsets[i];
        memmove(requests->items + 1, requests->items, requests->count++ * sizeof(request));
        requests->items[0] = request;
    }
    request.on_return = false;
    request.offset = plan->entry_offset;
    request.program_fd =
        programs_add_entry(programs, module_twin_key(module), request.offset, spec, per_process);
    return request.program_fd < 0 ? -1 : array_push(requests, request);
}

static void note_problem(struct probed_module *probed, const struct module *module,
                         const char *what, const char *why)
{
    if (!probed->problem &&
        asprintf(&probed->problem, "%s%s is not traced: %s", what, module->path, why) < 0)
        probed->problem = NULL;
}

static int add_probes(const struct attacher *attacher, const struct module *module,
                      const found_probes *found, struct probed_module *probed)
{
    if (search_check_essentials(found, module->library))
        return -1;
    array_for_each (probe, found) {
        uint16_t kind = probe->row->kind;
        /* A user's symbol can be in any library, libc included. */
        bool per_process = libraries[module->library].per_process || kind == CALL_STEP;
        bool no_end = kind == CALL_LABEL_START && !search_has(found, CALL_LABEL_END);

        if (probe->problem)
            note_problem(probed, module, "part of ", probe->problem);
        else if (add_requests(attacher, module, probe, no_end ? PROBE_NO_END : 0, per_process,
                              &probed->requests[per_process]))
            return -1;
    }
    return 0;
}

static int examine(const struct attacher *attacher, const struct attachment *attachment,
                   struct probed_module *probed)
{
    const struct module *module = attachment->module;
    const struct step_rule *rule = attacher->options.step_rule;
    bool has_step = rule->kind == STEP_RULE_SYMBOL && module_is_called(module, rule->library);
    struct search_request request = {module->fd,
                                     module->library,
                                     attacher->options.return_probes_allowed,
                                     has_step ? rule->name : NULL,
                                     attachment->thread,
                                     attachment->bias};
    found_probes found = {0};

    probed->examined = true;
    if (module->fd < 0)
        return fail("it could not be opened (%s)", strerror(module->open_errno));
    if (module->interpreter.problem)
        note_problem(probed, module, "the Python stack of ", module->interpreter.problem);
    if (search_file(&request, &found))
        return module->library == LIBRARY_OTHER && !has_step ? 0 : -1;
    if (libraries[module->library].finder == FIND_IMPORTED_METHODS &&
        !search_has(&found, CALL_PYTHON_RANGE_START)) {
        probed->examined = false;
        search_free(&found);
        return 0;
    }
    int status = add_probes(attacher, module, &found, probed);
    if (has_step && !search_has(&found, CALL_STEP))
        note_problem(probed, module, "the --step-on function of ",
                     "it has no symbol of that name (C++ names are given mangled)");
    search_free(&found);
    return status;
}

/* All or nothing: allocations without their frees would look like a leak. */
static int open_all(struct attacher *attacher, request_list *requests, struct placement *placement)
{
    int status = array_reserve(&placement->fds, requests->count);
    bool in_batches =
        placement->thread == EVERY_PROCESS && programs_have_batches(attacher->options.programs);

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
    placement->live_at = monotonic_ns();
    if (!status)
        return 0;
    bool thread_has_exited = errno == ESRCH;
    close_all(attacher, &placement->fds);
    return thread_has_exited ? 0 : -1;
}

static struct placement *placement_of(struct probed_module *probed, pid_t pid)
{
    array_for_each (placement, &probed->placements)
        if (placement->pid == pid)
            return placement;
    return array_push(&probed->placements, (struct placement){pid})
               ? NULL
               : array_last(&probed->placements);
}

static int place(struct attacher *attacher, struct probed_module *probed, enum scope scope,
                 struct attachment *attachment)
{
    pid_t thread = scope == SCOPE_HOST ? EVERY_PROCESS : attachment->thread;

    if (!probed->requests[scope].count || !thread)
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
        if (open_all(attacher, &probed->requests[scope], placement))
            return -1;
    }
    attachment->live_at = MAX(attachment->live_at, placement->live_at);
    return 0;
}

static void give_up(struct attacher *attacher, struct probed_module *probed)
{
    release(attacher, probed, EVERY_PROCESS);
    for (size_t scope = 0; scope < SCOPE_COUNT; scope++)
        array_free(&probed->requests[scope]);
}

static void attach(struct attacher *attacher, struct probed_module *probed,
                   struct attachment *attachment)
{
    if ((!probed->examined && examine(attacher, attachment, probed)) ||
        place(attacher, probed, SCOPE_HOST, attachment) ||
        place(attacher, probed, SCOPE_PROCESS, attachment)) {
        note_problem(probed, attachment->module, "", error_message());
        give_up(attacher, probed);
    }
    attachment->per_process = probed->requests[SCOPE_PROCESS].count;
    attachment->has_probes = attachment->per_process || probed->requests[SCOPE_HOST].count;
    attachment->too_early = !probed->examined;
    attachment->problem = probed->problem;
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
    if (!probed)
        attachment->problem = "a library is not traced: out of memory";
    else if (order->kind == ORDER_RELEASE_MODULE)
        give_up(queue->attacher, probed);
    else
        attach(queue->attacher, probed, attachment);
}

static int submit(struct attacher *attacher, bool huge, struct order wanted)
{
    struct order *order = malloc(sizeof(*order));

    if (!order)
        return fail_no_memory();
    *order = wanted;
    worker_submit(&attacher->queues[huge ? QUEUE_HUGE : QUEUE_SMALL].worker,
                  &order->attachment.job);
    return 0;
}

int attacher_attach(struct attacher *attacher, const struct attachment *wanted)
{
    return submit(attacher, libraries[wanted->module->library].huge,
                  (struct order){*wanted, ORDER_ATTACH});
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
        status = worker_start(&attacher->closers[i], run_closing, NULL);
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
            give_up(attacher, probed);
    }
}

void attacher_free(struct attacher *attacher)
{
    struct attachment unwanted;
    struct probed_module *probed;

    if (!attacher)
        return;
    attacher_stop(attacher);
    for (size_t i = 0; i < CLOSER_COUNT; i++)
        worker_stop(&attacher->closers[i]);
    while (attacher_collect(attacher, &unwanted))
        continue;
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        map_for_each (probed, &attacher->queues[i].modules) {
            free(probed->problem);
            array_free(&probed->placements);
        }
        map_clear(&attacher->queues[i].modules);
    }
    free(attacher);
}
