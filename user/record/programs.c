#include "record/programs.h"

#include "base/error.h"
#include "base/map.h"
#include "record/uprobe.h"
#include "target/procfs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <tracer.skel.h>
#include <unistd.h>

struct entry_place {
    uint64_t twin_key, offset;
};

/* Copies of a library have equal probes, and share entries so as to need no further lane. */
struct entry {
    struct probe_spec spec;
    ARRAY(struct entry_place) places;
};

/* A copy of the entry program. */
struct lane {
    struct tracer_bpf *bpf;
    bool singly; /* its programs are attached one probe at a time, though the kernel has batches */
};

struct programs {
    struct tracer_bpf *bpf;
    uint64_t ring_size;
    bool has_batches, has_process_batches;

    pthread_mutex_t lock;              /* of the lanes and entries */
    ARRAY(struct lane) lanes;          /* after the first, which is `bpf` */
    struct tracer_bpf *single_results; /* the first `singly` lane, which has results too */
    struct map entries;                /* struct entry, by PROBE_KEY */

    struct map reported_losses; /* uint64_t, by pid */
    uint64_t reported_total, removed_total;
};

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

static int add_lane(struct programs *programs, bool singly)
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

static const struct tracer_bpf *copy_with_results(struct programs *programs, bool singly)
{
    const struct tracer_bpf *bpf = programs->bpf;

    if (singly && programs->has_batches) {
        pthread_mutex_lock(&programs->lock);
        bpf =
            programs->single_results || !add_lane(programs, true) ? programs->single_results : NULL;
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

static int store_spec(const struct programs *programs, const struct entry *entry)
{
    uint32_t key = (uint32_t)map_key_of(entry);

    if (bpf_map_update_elem(bpf_map__fd(programs->bpf->maps.specs), &key, &entry->spec, BPF_ANY))
        return fail("cannot register another probe: %m");
    return 0;
}

static bool has_twin(const struct entry *entry, struct entry_place place, uint16_t row)
{
    array_for_each (known, &entry->places)
        if (entry->spec.row == row && known->twin_key == place.twin_key &&
            known->offset == place.offset)
            return true;
    return false;
}

static bool is_same_spec(const struct probe_spec *a, const struct probe_spec *b)
{
    return a->row == b->row && a->kind == b->kind && a->frame_size == b->frame_size &&
           (a->actions | PROBE_TWIN) == (b->actions | PROBE_TWIN) && a->arg_count == b->arg_count &&
           !memcmp(a->arg_registers, b->arg_registers, sizeof(a->arg_registers));
}

static int add_entry(struct programs *programs, struct entry_place place, struct probe_spec spec,
                     bool singly)
{
    size_t chosen = programs->lanes.count + 1;
    struct entry *entry;

    for (size_t lane = 0; lane <= programs->lanes.count; lane++) {
        if ((lane && programs->lanes.items[lane - 1].singly) != singly)
            continue;
        entry = map_find(&programs->entries, PROBE_KEY(lane, place.offset));
        if (entry && has_twin(entry, place, spec.row)) {
            entry->spec.actions |= PROBE_TWIN;
            spec.actions |= PROBE_TWIN;
            if (store_spec(programs, entry))
                return -1;
        } else if (!entry || is_same_spec(&entry->spec, &spec)) {
            chosen = MIN(chosen, lane);
        }
    }
    if (chosen > programs->lanes.count && add_lane(programs, singly))
        return -1;
    entry = map_ensure(&programs->entries, PROBE_KEY(chosen, place.offset));
    if (!entry || array_push(&entry->places, place))
        return -1;
    spec.actions |= entry->spec.actions;
    entry->spec = spec;
    const struct tracer_bpf *copy = chosen ? programs->lanes.items[chosen - 1].bpf : programs->bpf;
    return store_spec(programs, entry) ? -1 : bpf_program__fd(copy->progs.on_entry);
}

int programs_add_entry(struct programs *programs, uint64_t twin_key, uint64_t offset,
                       struct probe_spec spec, bool singly)
{
    pthread_mutex_lock(&programs->lock);
    int fd = add_entry(programs, (struct entry_place){twin_key, offset}, spec,
                       singly && programs->has_batches);
    pthread_mutex_unlock(&programs->lock);
    return fd;
}

/* Gives whether any place is left. */
static bool remove_places(struct entry *entry, uint64_t twin_key)
{
    size_t kept = 0;

    array_for_each (place, &entry->places)
        if (place->twin_key != twin_key)
            entry->places.items[kept++] = *place;
    entry->places.count = kept;
    return kept;
}

void programs_remove_entries(struct programs *programs, uint64_t twin_key)
{
    pthread_mutex_lock(&programs->lock);
    for (struct entry *entry = NULL; (entry = map_next(&programs->entries, entry));) {
        uint32_t key = (uint32_t)map_key_of(entry);

        if (remove_places(entry, twin_key))
            continue;
        bpf_map_delete_elem(bpf_map__fd(programs->bpf->maps.specs), &key);
        array_free(&entry->places);
        map_remove(&programs->entries, key);
        entry = NULL;
    }
    pthread_mutex_unlock(&programs->lock);
}

void programs_set_settings(struct programs *programs, const struct probe_settings *settings)
{
    programs->bpf->bss->settings = *settings;
}

void programs_set_recording(struct programs *programs, bool recording)
{
    __atomic_store_n(&programs->bpf->bss->recording, recording, __ATOMIC_SEQ_CST);
}

/* Nothing wrong is recorded if this fails. A NULL value removes the key. */
static void set_hint(const struct bpf_map *map, pid_t key, const void *value)
{
    if (value)
        bpf_map_update_elem(bpf_map__fd(map), &key, value, BPF_ANY);
    else
        bpf_map_delete_elem(bpf_map__fd(map), &key);
}

void programs_set_bystander(struct programs *programs, pid_t pid, bool bystander)
{
    if (bystander)
        programs->bpf->bss->any_bystander = true;
    set_hint(programs->bpf->maps.bystanders, pid, bystander ? &bystander : NULL);
}

void programs_forget_bystanders(struct programs *programs)
{
    for (pid_t pid; !bpf_map_get_next_key(bpf_map__fd(programs->bpf->maps.bystanders), NULL, &pid);)
        programs_set_bystander(programs, pid, false);
}

void programs_set_stack_top(struct programs *programs, pid_t tid, uint64_t top)
{
    set_hint(programs->bpf->maps.stack_tops, tid, top ? &top : NULL);
}

void programs_set_python(struct programs *programs, pid_t pid, const struct python_process *python)
{
    programs->bpf->bss->any_python = true;
    set_hint(programs->bpf->maps.python_processes, pid, python);
}

static int report_loss(struct programs *programs, loss_list *losses, pid_t pid, uint64_t so_far)
{
    uint64_t *reported = map_ensure(&programs->reported_losses, (uint64_t)pid);

    if (!reported)
        return -1;
    if (so_far <= *reported)
        return 0;
    struct kernel_loss loss = {pid, so_far - *reported};
    *reported = so_far;
    return array_push(losses, loss);
}

/* It may have ended. A loss that slips in before the removal is still in the total. */
static void remove_quiet_process(struct programs *programs, pid_t pid, uint64_t count)
{
    bpf_map_delete_elem(bpf_map__fd(programs->bpf->maps.losses), &pid);
    map_remove(&programs->reported_losses, (uint64_t)pid);
    programs->removed_total += count;
}

int programs_take_losses(struct programs *programs, loss_list *losses)
{
    uint64_t total = __atomic_load_n(&programs->bpf->bss->total_lost, __ATOMIC_ACQUIRE);
    int fd = bpf_map__fd(programs->bpf->maps.losses);
    uint64_t attributed = programs->removed_total, count;
    pid_t next;

    if (total == programs->reported_total)
        return 0;
    programs->reported_total = total;
    for (int ended = bpf_map_get_next_key(fd, NULL, &next); !ended;) {
        pid_t pid = next;
        size_t before = losses->count;

        ended = bpf_map_get_next_key(fd, &pid, &next);
        if (bpf_map_lookup_elem(fd, &pid, &count))
            continue;
        attributed += count;
        if (report_loss(programs, losses, pid, count))
            return -1;
        if (losses->count == before)
            remove_quiet_process(programs, pid, count);
    }
    return total > attributed ? report_loss(programs, losses, 0, total - attributed) : 0;
}

bool programs_have_lost(const struct programs *programs)
{
    return __atomic_load_n(&programs->bpf->bss->total_lost, __ATOMIC_ACQUIRE);
}
