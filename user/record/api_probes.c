#include "record/api_probes.h"

#include "base/error.h"
#include "base/sorted.h"
#include "capture/facts.h"
#include "probe/api_choice.h"
#include "probe/api_search.h"

#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#define COST_ROUNDS 101

struct probed_file {
    const struct attacher_options *options;
    int fd;
    uint64_t twin_key;
    bool per_process;
};

/* Functions that jump into one another share exits. */
static int add_exits(const struct probed_file *file, const struct probe_plan *plan,
                     request_list *requests)
{
    struct uprobe_request request = {
        .file_fd = file->fd,
        .program_fd = programs_api_exit_fd(file->options->programs, file->per_process),
    };

    if (request.program_fd < 0)
        return -1;
    for (size_t i = 0; i < plan->exit_count; i++) {
        bool is_known = false;

        request.offset = plan->exit_offsets[i];
        array_for_each (known, requests)
            is_known |= known->offset == request.offset;
        if (!is_known && array_push(requests, request))
            return -1;
    }
    return 0;
}

static int add_entry(const struct probed_file *file, const struct api_probe *probe, bool with_stack,
                     request_list *requests)
{
    struct uprobe_request request = {.file_fd = file->fd, .offset = probe->plan.entry_offset};
    struct probe_spec spec = {
        .row = probe->row,
        .kind = probe->kind,
        .actions = PROBE_EMIT_ENTRY | PROBE_HOOK_ENTRY | PROBE_NOTE_FRAME | PROBE_KEEP_CALLER |
                   (with_stack && file->options->stacks ? PROBE_STACKS : 0),
        .frame_size = probe->plan.frame_size,
        .arg_count = probe->argument_count,
    };

    memcpy(spec.arg_registers, probe->plan.arg_registers, sizeof(spec.arg_registers));
    request.program_fd = programs_add_entry(file->options->programs, file->twin_key, request.offset,
                                            spec, file->per_process);
    return request.program_fd < 0 ? -1 : array_push(requests, request);
}

/* Most rt calls come from an acl call, whose stack has just been copied. */
static bool wants_stack(const struct api_probe *probe)
{
    return !probe->is_impl && strncmp(api_function_of(probe->row)->name, "rt", 2) != 0;
}

static int by_program(const void *left, const void *right)
{
    return COMPARE(((const struct uprobe_request *)left)->program_fd,
                   ((const struct uprobe_request *)right)->program_fd);
}

/* Exits go first, so that no call is seen to begin whose end would be missed. */
static int add_requests(const struct probed_file *file, const struct api_findings *findings,
                        request_list *requests)
{
    array_for_each (probe, &findings->probes)
        if (add_exits(file, &probe->plan, requests))
            return -1;
    size_t exits = requests->count;
    array_for_each (probe, &findings->probes)
        if (add_entry(file, probe, wants_stack(probe), requests))
            return -1;
    if (requests->count > exits)
        qsort(requests->items + exits, requests->count - exits, sizeof(*requests->items),
              by_program);
    return 0;
}

static int note_left_out(const struct module *module, const struct api_findings *findings,
                         struct examination *examination)
{
    int length = 0;

    if (findings->too_many)
        length = asprintf(&examination->problem,
                          "%zu functions of %s are not timed: --api takes at most %d in all; give "
                          "a narrower pattern",
                          findings->too_many + findings->unsafe, module->path, MAX_API_FUNCTIONS);
    else if (findings->unsafe)
        length = asprintf(&examination->problem,
                          "calls to %s%s in %s are not counted: there is no instruction that is "
                          "safe to probe",
                          findings->first_unsafe, findings->unsafe > 1 ? " and others" : "",
                          module->path);
    if (length >= 0)
        return 0;
    examination->problem = NULL;
    return fail_no_memory();
}

int api_examine(const struct attacher_options *options, const struct module *module,
                struct examination *examination)
{
    struct probed_file probed = {options, module->fd, module_twin_key(module)};
    struct elf_file *file = elf_file_open(module->fd);
    struct api_findings findings = {0};

    if (!file)
        return -1;
    bool failed = api_search(file, &findings) ||
                  add_requests(&probed, &findings, &examination->requests[SCOPE_HOST]) ||
                  note_left_out(module, &findings, examination);
    array_free(&findings.probes);
    elf_file_close(file);
    return failed ? -1 : 0;
}

static void do_nothing(void)
{
}

/* Like the runtime's functions it has a frame, so that it is probed in the same way. */
static __attribute__((noinline)) int empty_call(void (*work)(void))
{
    work();
    work();
    return 0;
}

static int take_bias(struct dl_phdr_info *program, size_t size, void *bias)
{
    (void)size;
    *(uint64_t *)bias = program->dlpi_addr;
    return 1;
}

static int request_empty_call(const struct probed_file *probed, request_list *requests)
{
    struct elf_file *file = elf_file_open(probed->fd);
    struct api_probe probe = {.row = ROW_API_FIRST};
    uint64_t bias = 0;

    if (!file)
        return -1;
    dl_iterate_phdr(take_bias, &bias);
    struct elf_function function = {"an empty function", (uintptr_t)empty_call - bias};
    int status = api_plan(file, &function, NULL, &probe);
    elf_file_close(file);
    return status ?: add_exits(probed, &probe.plan, requests) ?: add_entry(probed, &probe, true, requests);
}

static int note_time(void *context, const void *data, size_t size)
{
    const struct probe_event *event = data;

    (void)size;
    ((uint64_t *)context)[event->row == ROW_API_EXIT] = event->time;
    return 0;
}

static uint64_t median(uint64_t values[static COST_ROUNDS])
{
    qsort(values, COST_ROUNDS, sizeof(*values), compare_uint64);
    return values[COST_ROUNDS / 2];
}

static struct api_cost time_empty_calls(struct programs *programs)
{
    int (*volatile call)(void (*)(void)) = empty_call;
    uint64_t whole[COST_ROUNDS], inside[COST_ROUNDS];

    for (size_t i = 0; i < COST_ROUNDS; i++) {
        uint64_t probed_at[2] = {0}, start = monotonic_ns();

        call(do_nothing);
        whole[i] = monotonic_ns() - start;
        if (programs_drain(programs, note_time, probed_at) || !probed_at[0] || !probed_at[1])
            return (struct api_cost){0};
        inside[i] = probed_at[1] - probed_at[0];
    }
    return (struct api_cost){median(whole), median(inside)};
}

struct api_cost api_measure_cost(const struct attacher_options *options, struct attacher *attacher)
{
    struct probed_file self = {options, open("/proc/self/exe", O_RDONLY | O_CLOEXEC), 0, true};
    request_list requests = {0};
    int fds[PLAN_MAX_EXITS + 1];
    size_t placed = 0;
    struct api_cost cost = {0};

    if (self.fd < 0)
        return cost;
    bool planned = !request_empty_call(&self, &requests);
    for (; planned && placed < requests.count; placed++) {
        requests.items[placed].thread = gettid();
        if ((fds[placed] = uprobe_open(&requests.items[placed])) < 0)
            break;
    }
    if (planned && placed == requests.count) {
        programs_set_recording(options->programs, true);
        cost = time_empty_calls(options->programs);
        programs_set_recording(options->programs, false);
    }
    while (placed)
        attacher_close_later(attacher, fds[--placed]);
    array_free(&requests);
    close(self.fd);
    return cost;
}

int api_write_facts(struct journal *journal, struct api_cost cost)
{
    char text[sizeof(API_USUAL) + sizeof(api_choice.globs) + 1] = "", *end = text;

    if (!api_choice_is_made())
        return 0;
    if (api_choice.usual)
        end = stpcpy(end, API_USUAL);
    for (size_t i = 0; i < api_choice.glob_count; i++)
        end = stpcpy(stpcpy(end, end == text ? "" : " "), api_choice.globs[i]);
    if (journal_write_fact(journal, NULL, FACT_API, text))
        return -1;
    snprintf(text, sizeof(text), "%" PRIu64 " %" PRIu64, cost.whole, cost.inside);
    return cost.whole ? journal_write_fact(journal, NULL, FACT_API_COST, text) : 0;
}

int api_write_unmatched_globs(struct journal *journal)
{
    for (size_t i = 0; i < api_choice.glob_count; i++)
        if (!(api_choice.matched >> i & 1) &&
            journal_write_notice(journal, false,
                                 "--api=%s matched no acl*, rt* or Hccl* function that the job's "
                                 "CANN libraries export; nm -D lists them",
                                 api_choice.globs[i]))
            return -1;
    return 0;
}
