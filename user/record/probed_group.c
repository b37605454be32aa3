#include "record/probed_group.h"

#include "base/error.h"

#include <errno.h>
#include <unistd.h>

static void close_all(struct placer *placer, const struct module *module,
                      struct placement *placement)
{
    array_for_each (fd, &placement->fds)
        closer_submit(&placer->closer, *fd, module, placement->pid);
    array_free(&placement->fds);
}

void probed_group_release(struct placer *placer, struct probed_group *probed, pid_t pid)
{
    size_t kept = 0;

    array_for_each (placement, &probed->placements) {
        if (pid == EVERY_PROCESS || placement->pid == pid)
            close_all(placer, probed->module, placement);
        else
            probed->placements.items[kept++] = *placement;
    }
    probed->placements.count = kept;
}

/* All or nothing: allocations without their frees would look like a leak. */
static int open_all(struct placer *placer, const struct module *module, request_list *requests,
                    bool in_batches, struct placement *placement)
{
    int status = array_reserve(&placement->fds, requests->count);

    /* Single probes fall silent with their thread, but a batch lasts as long as its process. */
    if (placement->pid == EVERY_PROCESS || programs_have_process_batches(placer->options.programs))
        closer_wait_for(&placer->closer, module, placement->pid);
    placer->closer.placings++;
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
    placer->closer.placings--;
    placement->live_at = monotonic_ns();
    if (!status)
        return 0;
    bool thread_has_exited = errno == ESRCH;
    close_all(placer, module, placement);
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

static int open_placement(struct placer *placer, struct probed_group *probed, enum scope scope,
                          const struct attachment *attachment, struct placement *placement)
{
    struct examination *examination = &probed->examination;

    if (module_was_copied_up(probed->module))
        return fail("its overlay filesystem has put a copy in place of the file that is mapped");
    if (scope == SCOPE_PROCESS && !examination->singly && placement->thread != placement->pid) {
        examination = &probed->spare;
        examination->singly = examination->spare = true;
        if (!examination->done && examine(&placer->options, attachment, examination))
            return -1;
    }
    bool in_batches = scope == SCOPE_HOST ? programs_have_batches(placer->options.programs)
                                          : !examination->singly;
    return open_all(placer, probed->module, &examination->requests[scope], in_batches, placement);
}

static int place(struct placer *placer, struct probed_group *probed, enum scope scope,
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
        if (open_placement(placer, probed, scope, attachment, placement))
            return -1;
    }
    attachment->live_at = MAX(attachment->live_at, placement->live_at);
    return 0;
}

void probed_group_give_up(struct placer *placer, struct probed_group *probed)
{
    probed_group_release(placer, probed, EVERY_PROCESS);
    for (size_t scope = 0; scope < SCOPE_COUNT; scope++) {
        array_free(&probed->examination.requests[scope]);
        array_free(&probed->spare.requests[scope]);
    }
}

void probed_group_free(struct placer *placer, struct probed_group *probed)
{
    probed_group_give_up(placer, probed);
    free(probed->examination.problem);
    free(probed->spare.problem);
    array_free(&probed->placements);
}

void probed_group_attach(struct placer *placer, struct probed_group *probed,
                         struct attachment *attachment)
{
    probed->examination.singly = !programs_have_process_batches(placer->options.programs);
    if ((!probed->examination.done &&
         examine(&placer->options, attachment, &probed->examination)) ||
        place(placer, probed, SCOPE_HOST, attachment) ||
        place(placer, probed, SCOPE_PROCESS, attachment)) {
        examination_fail(&probed->examination, attachment, error_message());
        probed_group_give_up(placer, probed);
    }
    attachment->per_process = probed->examination.requests[SCOPE_PROCESS].count;
    attachment->has_probes =
        attachment->per_process || probed->examination.requests[SCOPE_HOST].count;
    attachment->misses_blocks = probed->examination.misses_blocks;
    attachment->too_early = !probed->examination.done;
    attachment->problem = probed->examination.problem;
}
