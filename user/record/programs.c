#include "record/programs.h"

#include "base/error.h"
#include "record/programs_state.h"
#include "record/uprobe.h"
#include "target/procfs.h"

#include <bpf/libbpf.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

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

static int fail_to_load(void)
{
    if (errno == EPERM)
        return fail("not allowed to load BPF programs; run with sudo, on the host or in a "
                    "privileged container");
    if (errno == ENOMEM)
        return fail("not enough memory for the BPF maps; try a smaller --buffer");
    return fail("this kernel cannot load the BPF programs (%m); they need Linux 5.10 with "
                "CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS (MSLEAKS_LIBBPF_LOG=1 shows details)");
}

static void configure(struct tracer_bpf *bpf, uint64_t ring_size, uint64_t lane, bool singly)
{
    struct stat namespace = {0};

    stat("/proc/self/ns/pid", &namespace);
    /* In the kernel's own encoding of a device number. */
    bpf->rodata->pid_namespace_device = major(namespace.st_dev) << 20 | minor(namespace.st_dev);
    bpf->rodata->pid_namespace_inode =
        namespace.st_ino == INITIAL_PID_NAMESPACE ? 0 : namespace.st_ino;
    bpf->rodata->ring_size = ring_size;
    bpf->rodata->lane = lane;
    if (singly)
        return;
    bpf_program__set_expected_attach_type(bpf->progs.on_entry, UPROBE_BATCH_ATTACH_TYPE);
    bpf_program__set_expected_attach_type(bpf->progs.on_return, UPROBE_BATCH_ATTACH_TYPE);
    bpf_program__set_expected_attach_type(bpf->progs.on_exit_instruction, UPROBE_BATCH_ATTACH_TYPE);
    bpf_program__set_expected_attach_type(bpf->progs.on_api_exit, UPROBE_BATCH_ATTACH_TYPE);
}

static int load(struct tracer_bpf *bpf, uint64_t ring_size, bool with_sampler)
{
    configure(bpf, ring_size, 0, false);
    bpf_program__set_autoload(bpf->progs.on_sample, with_sampler);
    if (bpf_map__set_max_entries(bpf->maps.events, (uint32_t)ring_size) || tracer_bpf__load(bpf))
        return fail_to_load();
    /* This attaches only the tracepoints, whose sections say where they go. */
    return tracer_bpf__attach(bpf) ? fail_to_load() : 0;
}

struct programs *programs_load(uint64_t ring_size, bool with_sampler)
{
    struct programs *programs = malloc(sizeof(*programs));

    if (!programs) {
        fail_no_memory();
        return NULL;
    }
    libbpf_set_print(print_if_asked);
    *programs = (struct programs){
        .bpf = tracer_bpf__open(),
        .ring_size = ring_size,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .entries = MAP_OF(struct entry),
        .reported_losses = MAP_OF(uint64_t),
    };
    aliases_init(&programs->aliases);
    if (programs->bpf ? load(programs->bpf, ring_size, with_sampler) : fail_to_load()) {
        programs_free(programs);
        return NULL;
    }
    int entry_fd = bpf_program__fd(programs->bpf->progs.on_entry);
    programs->has_batches = uprobe_has_batches(entry_fd);
    programs->has_process_batches = uprobe_has_process_batches(entry_fd);
    return programs;
}

void programs_free(struct programs *programs)
{
    struct entry *entry;

    if (!programs)
        return;
    map_for_each (entry, &programs->entries)
        array_free(&entry->places);
    array_for_each (lane, &programs->lanes)
        tracer_bpf__destroy(lane->bpf);
    array_free(&programs->lanes);
    map_clear(&programs->entries);
    map_clear(&programs->reported_losses);
    aliases_free(&programs->aliases);
    tracer_bpf__destroy(programs->bpf);
    free(programs);
}

int programs_ring_fd(const struct programs *programs)
{
    return bpf_map__fd(programs->bpf->maps.events);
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
    return bpf_program__fd(programs->bpf->progs.on_sample);
}

int programs_doomed_tasks_fd(const struct programs *programs)
{
    return bpf_map__fd(programs->bpf->maps.doomed_tasks);
}

uint32_t *programs_heap_filter(const struct programs *programs)
{
    return programs->bpf->bss->heap_filter;
}

/* A copy has its own constants and only the programs that it needs, and shares every other map. */
static int load_copy(const struct programs *programs, struct tracer_bpf *copy, bool with_results)
{
    struct bpf_program *program;
    struct bpf_map *map;

    bpf_object__for_each_program (program, copy->obj)
        bpf_program__set_autoload(program, program == copy->progs.on_entry);
    bpf_program__set_autoload(copy->progs.on_return, with_results);
    bpf_program__set_autoload(copy->progs.on_exit_instruction, with_results);
    bpf_program__set_autoload(copy->progs.on_api_exit, with_results);
    bpf_object__for_each_map (map, copy->obj) {
        const struct bpf_map *shared =
            bpf_object__find_map_by_name(programs->bpf->obj, bpf_map__name(map));
        if (!(bpf_map__map_flags(map) & BPF_F_RDONLY_PROG) &&
            bpf_map__reuse_fd(map, bpf_map__fd(shared)))
            return -1;
    }
    return bpf_object__load(copy->obj);
}

int programs_add_lane(struct programs *programs, bool singly)
{
    bool with_results = singly && !programs->single_results;
    struct tracer_bpf *copy = tracer_bpf__open();

    if (!copy)
        return fail_to_load();
    configure(copy, programs->ring_size, programs->lanes.count + 1, singly);
    int status = load_copy(programs, copy, with_results)
                     ? fail_to_load()
                     : array_push(&programs->lanes, (struct lane){copy, singly});
    if (status)
        tracer_bpf__destroy(copy);
    else if (with_results)
        programs->single_results = copy;
    return status;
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

static const struct tracer_bpf *copy_with_results(struct programs *programs, bool singly)
{
    const struct tracer_bpf *bpf = programs->bpf;

    if (singly && programs->has_batches) {
        pthread_mutex_lock(&programs->lock);
        bpf = programs->single_results || !programs_add_lane(programs, true)
                  ? programs->single_results
                  : NULL;
        pthread_mutex_unlock(&programs->lock);
    }
    return bpf;
}

int programs_api_exit_fd(struct programs *programs, bool singly)
{
    const struct tracer_bpf *bpf = copy_with_results(programs, singly);

    return bpf ? bpf_program__fd(bpf->progs.on_api_exit) : -1;
}

int programs_result_fd(struct programs *programs, bool on_return, bool singly)
{
    const struct tracer_bpf *bpf = copy_with_results(programs, singly);

    return bpf ? bpf_program__fd(on_return ? bpf->progs.on_return : bpf->progs.on_exit_instruction)
               : -1;
}
