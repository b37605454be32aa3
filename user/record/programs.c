#include "record/programs.h"

#include "base/error.h"
#include "record/programs_state.h"
#include "record/uprobe.h"

#include <errno.h>
#include <stdio.h>

/* More than three of a toolkit's probes seldom have one offset within a page. */
#define USUAL_LANES 3

static int print_if_asked(enum libbpf_print_level level, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static int print_if_asked(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level != LIBBPF_DEBUG && getenv("MSLEAKS_LIBBPF_LOG")
               ? vfprintf(stderr, format, arguments)
               : 0;
}

int programs_fail_to_load(const struct programs *programs)
{
    if (errno == EPERM)
        return fail(NOT_ALLOWED_TO_LOAD);
    if (errno == ENOMEM)
        return fail("not enough memory for the BPF maps; try a smaller --buffer");
    return fail("this kernel cannot load the BPF programs (%m); they need CONFIG_BPF_SYSCALL, "
                "CONFIG_BPF_EVENTS and %s; MSLEAKS_LIBBPF_LOG=1 shows details",
                programs->operations->needs);
}

static int open_lane(struct programs *programs, struct lane *lane, size_t number)
{
    struct bpf_program *program;

    if (programs->operations->open_lane(programs, lane, number))
        return -1;
    bpf_object__for_each_program (program, lane->object)
        if (!lane->singly && bpf_program__type(program) == BPF_PROG_TYPE_KPROBE)
            bpf_program__set_expected_attach_type(program, UPROBE_BATCH_ATTACH_TYPE);
    return 0;
}

static int load_first(struct programs *programs, bool with_sampler)
{
    struct bpf_program *program;

    if (!programs->state)
        return fail_no_memory();
    if (open_lane(programs, &programs->first, 0))
        return -1;
    bpf_object__for_each_program (program, programs->first.object)
        if (bpf_program__type(program) == BPF_PROG_TYPE_PERF_EVENT)
            bpf_program__set_autoload(program, with_sampler);
    if (programs->operations->load_lane(programs, &programs->first, 0))
        return -1;
    int entry_fd = program_fd(programs->first.object, "on_entry");
    programs->has_batches = uprobe_has_batches(entry_fd);
    programs->has_process_batches = uprobe_has_process_batches(entry_fd);
    return 0;
}

struct programs *programs_load(enum backend backend, uint64_t buffer_size, bool with_sampler)
{
    libbpf_set_print(print_if_asked);
    if (backend_choose(&backend))
        return NULL;
    struct programs *programs = malloc(sizeof(*programs));
    if (!programs) {
        fail_no_memory();
        return NULL;
    }
    *programs = (struct programs){
        .backend = backend,
        .operations = backend == BACKEND_PERF ? &perf_operations : &ring_operations,
        .buffer_size = buffer_size,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .entries = MAP_OF(struct entry),
        .reported_losses = MAP_OF(uint64_t),
    };
    programs->state = calloc(1, programs->operations->state_size);
    aliases_init(&programs->aliases);
    if (load_first(programs, with_sampler)) {
        programs_free(programs);
        return NULL;
    }
    return programs;
}

void programs_free(struct programs *programs)
{
    struct entry *entry;

    if (!programs)
        return;
    if (programs->state)
        programs->operations->stop(programs);
    map_for_each (entry, &programs->entries)
        array_free(&entry->places);
    array_for_each (lane, &programs->lanes)
        programs->operations->close_lane(lane->skeleton);
    array_free(&programs->lanes);
    map_clear(&programs->entries);
    map_clear(&programs->reported_losses);
    aliases_free(&programs->aliases);
    programs->operations->close_lane(programs->first.skeleton);
    free(programs->state);
    free(programs);
}

enum backend programs_backend(const struct programs *programs)
{
    return programs->backend;
}

int programs_watch(struct programs *programs, int epoll_fd)
{
    return programs->operations->watch(programs, epoll_fd);
}

int programs_drain(struct programs *programs, record_visitor *visit, void *context)
{
    return programs->operations->drain(programs, visit, context);
}

bool programs_have_batches(const struct programs *programs)
{
    return programs->has_batches;
}

bool programs_have_process_batches(const struct programs *programs)
{
    return programs->has_process_batches;
}

int programs_sample_fd(const struct programs *programs)
{
    return program_fd(programs->first.object, "on_sample");
}

int programs_doomed_tasks_fd(const struct programs *programs)
{
    return programs_map_fd(programs, "doomed_tasks");
}

static void load_if(bool wanted, const struct bpf_object *object, const char *name)
{
    bpf_program__set_autoload(bpf_object__find_program_by_name(object, name), wanted);
}

/* A copy has its own constants and only the programs that it needs, and shares every other map. */
static int trim_copy(const struct programs *programs, const struct lane *lane, bool with_results)
{
    struct bpf_object *copy = lane->object;
    struct bpf_program *program;
    struct bpf_map *map;

    bpf_object__for_each_program (program, copy)
        bpf_program__set_autoload(program,
                                  programs->operations->is_own(lane, bpf_program__name(program)));
    load_if(true, copy, "on_entry");
    load_if(with_results, copy, "on_return");
    load_if(with_results, copy, "on_exit_instruction");
    load_if(with_results, copy, "on_api_exit");
    bpf_object__for_each_map (map, copy) {
        const char *name = bpf_map__name(map);

        if (!programs->operations->is_own(lane, name) &&
            bpf_map__reuse_fd(map, programs_map_fd(programs, name)))
            return programs_fail_to_load(programs);
    }
    return 0;
}

int programs_add_lane(struct programs *programs, bool singly)
{
    const struct backend_operations *operations = programs->operations;
    bool with_results = singly && !programs->single_results;
    size_t number = programs->lanes.count + 1;
    struct lane lane = {.singly = singly};

    if (open_lane(programs, &lane, number) || trim_copy(programs, &lane, with_results) ||
        operations->load_lane(programs, &lane, number) || array_push(&programs->lanes, lane)) {
        operations->close_lane(lane.skeleton);
        return -1;
    }
    if (with_results)
        programs->single_results = lane.object;
    return 0;
}

int programs_prepare_lanes(struct programs *programs)
{
    size_t shared = 1;
    int status = 0;

    pthread_mutex_lock(&programs->lock);
    array_for_each (lane, &programs->lanes)
        shared += !lane->singly;
    for (; !status && shared < USUAL_LANES; shared++)
        status = programs_add_lane(programs, false);
    pthread_mutex_unlock(&programs->lock);
    return status;
}

static int result_fd(struct programs *programs, const char *name, bool singly)
{
    const struct bpf_object *object = programs->first.object;

    if (singly && programs->has_batches) {
        pthread_mutex_lock(&programs->lock);
        object = programs->single_results || !programs_add_lane(programs, true)
                     ? programs->single_results
                     : NULL;
        pthread_mutex_unlock(&programs->lock);
    }
    return object ? program_fd(object, name) : -1;
}

int programs_api_exit_fd(struct programs *programs, bool singly)
{
    return result_fd(programs, "on_api_exit", singly);
}

int programs_result_fd(struct programs *programs, bool on_return, bool singly)
{
    return result_fd(programs, on_return ? "on_return" : "on_exit_instruction", singly);
}
