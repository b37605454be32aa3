#include "record/examine.h"

#include "base/error.h"
#include "calls/marks.h"
#include "record/api_probes.h"

#include <stdio.h>

/* A function that ends in a jump to another shares that one's exits. */
static bool has_request(const request_list *requests, const struct uprobe_request *wanted)
{
    array_for_each (known, requests)
        if (known->offset == wanted->offset && known->program_fd == wanted->program_fd)
            return true;
    return false;
}

/*
 * Results go before all entries, so that no call is seen to begin whose end would be missed, and
 * so that like requests stand together.
 */
static int add_requests(const struct attacher_options *options, const struct module *module,
                        const struct found_probe *probe, uint32_t more_actions, bool singly,
                        request_list *requests)
{
    struct programs *programs = options->programs;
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
    if (!options->stacks)
        spec.actions &= ~(PROBE_STACK | PROBE_PYTHON_STACK);
    if (plan->route == ROUTE_NONE)
        spec.actions &= ~PROBE_AWAITS;

    size_t results = plan->route == ROUTE_EXITS ? plan->exit_count : plan->route != ROUTE_NONE;
    request.on_return = plan->route == ROUTE_RETURN_PROBE;
    request.program_fd = results ? programs_result_fd(programs, request.on_return, singly) : 0;
    if (request.program_fd < 0)
        return -1;
    for (size_t i = 0; i < results; i++) {
        request.offset = request.on_return ? plan->return_offset : plan->exit_offsets[i];
        if (has_request(requests, &request))
            continue;
        memmove(requests->items + 1, requests->items, requests->count++ * sizeof(request));
        requests->items[0] = request;
    }
    request.on_return = false;
    request.offset = plan->entry_offset;
    request.program_fd =
        programs_add_entry(programs, module_twin_key(module), request.offset, spec, singly);
    return request.program_fd < 0 ? -1 : array_push(requests, request);
}

/* One for a group is enough, except that each --probe has a right to its own. */
static void note_problem(struct examination *examination, const struct attachment *attachment,
                         const char *what, const char *why)
{
    char *before = examination->problem;

    if (before && attachment->group != GROUP_CUSTOM)
        return;
    if ((before ? asprintf(&examination->problem, "%s; %s", before, why)
                : asprintf(&examination->problem, "%s%s is not traced: %s", what,
                           attachment->module->path, why)) < 0)
        examination->problem = NULL;
    free(before);
}

static const char *part_of(enum probe_group group)
{
    return group == GROUP_CUSTOM  ? "an allocator that --probe names in "
           : group == GROUP_API   ? "the time of calls to "
           : group == GROUP_THROW ? "a pool's running out of memory, as thrown by "
                                  : "part of ";
}

void examination_fail(struct examination *examination, const struct attachment *attachment,
                      const char *why)
{
    /* The pool's notice says what becomes of it, and wants only the reason. */
    if (group_is_of_pool(attachment->group))
        examination->problem = examination->problem ?: strdup(why);
    else
        note_problem(examination, attachment,
                     attachment->group == GROUP_FILE ? "" : part_of(attachment->group), why);
}

static bool gives_blocks(const struct catalogue_row *row)
{
    uint32_t actions = call_shape_of(row)->actions;

    return actions & PROBE_EMIT_RESULT && actions & PROBE_STACK;
}

static int add_probes(const struct attacher_options *options, const struct attachment *attachment,
                      const found_probes *found, struct examination *examination)
{
    const struct module *module = attachment->module;

    if (attachment->group == GROUP_FILE && search_check_essentials(found, module->library))
        return -1;
    array_for_each (probe, found) {
        uint16_t kind = probe->row->kind;
        /* A user's symbol can be in any library, libc included. */
        bool per_process = libraries[module->library].per_process || kind == CALL_STEP ||
                           group_is_per_process(attachment->group);
        bool no_end = kind == CALL_LABEL_START && !search_has(found, CALL_LABEL_END);

        if (examination->spare && !per_process)
            continue;
        if (probe->problem && group_is_of_pool(attachment->group))
            return fail("%s", probe->problem);
        examination->misses_blocks |= probe->problem && gives_blocks(probe->row);
        if (probe->problem)
            note_problem(examination, attachment, part_of(attachment->group), probe->problem);
        else if (add_requests(options, module, probe, no_end ? PROBE_NO_END : 0,
                              per_process && examination->singly,
                              &examination->requests[per_process]))
            return -1;
    }
    return 0;
}

int examine(const struct attacher_options *options, const struct attachment *attachment,
            struct examination *examination)
{
    const struct module *module = attachment->module;
    const struct step_rule *rule = options->step_rule;
    bool whole_file = attachment->group == GROUP_FILE;
    bool has_step =
        whole_file && rule->kind == STEP_RULE_SYMBOL && module_is_called(module, rule->library);
    struct search_request request = {module->fd,
                                     module->library,
                                     options->return_probes_allowed,
                                     has_step ? rule->name : NULL,
                                     attachment->thread,
                                     attachment->bias,
                                     attachment->group,
                                     attachment->detail,
                                     module->viewpoint,
                                     module->path};
    found_probes found = {0};

    examination->done = true;
    if (module->fd < 0)
        return fail("it could not be opened (%s)", strerror(module->open_errno));
    if (attachment->group == GROUP_API)
        return api_examine(options, module, examination);
    if (whole_file && module->interpreter.problem)
        note_problem(examination, attachment, "the Python stack of ", module->interpreter.problem);
    if (search_file(&request, &found))
        return whole_file && module->library == LIBRARY_OTHER && !has_step ? 0 : -1;
    examination->done =
        attachment->group != GROUP_IMPORTED || search_has(&found, CALL_PYTHON_RANGE_START);
    int status = examination->done ? add_probes(options, attachment, &found, examination) : 0;
    if (has_step && !search_has(&found, CALL_STEP))
        note_problem(examination, attachment, "the --step-on function of ",
                     "it has no symbol of that name (C++ names are given mangled)");
    search_free(&found);
    return status;
}
