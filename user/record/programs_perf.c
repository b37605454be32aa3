/* The back end for Linux 4.19: a perf buffer on each CPU, and maps in place of global data. */
#include "base/error.h"
#include "calls/heap.h"
#include "perf_backend.h"
#include "record/perf_buffers.h"
#include "record/programs_state.h"
#include "record/task_trial.h"
#include "target/procfs.h"

#include <perf_tracer.skel.h>
#include <stdio.h>
#include <sys/utsname.h>

struct perf_state {
    struct perf_buffers buffers;
    uint32_t kernel_version, tid_pointer;
    bool in_pid_namespace;
    uint64_t lost_before_drain;
    uint32_t heap_lowered[1 << HEAP_FILTER_BITS];
};

static const uint32_t only = 0;

static struct perf_tracer_bpf *first_of(const struct programs *programs)
{
    return programs->first.skeleton;
}

static bool loads_as_version(uint32_t version)
{
    const struct bpf_insn give_0[] = {{BPF_ALU64 | BPF_MOV | BPF_K}, {BPF_JMP | BPF_EXIT}};
    LIBBPF_OPTS(bpf_prog_load_opts, options, .kern_version = version);
    int fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", give_0, COUNT_OF(give_0), &options);

    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

/*
 * Before Linux 5.0 a probe's program must name the kernel's exact version, whose last part many
 * distributions leave out of the release. If none loads, loading the real ones will say why.
 */
static uint32_t find_kernel_version(void)
{
    struct utsname host;
    char *rest;

    uname(&host);
    uint32_t series = (uint32_t)strtoul(host.release, &rest, 10) << 16;
    series |= (uint32_t)strtoul(rest + !!*rest, NULL, 10) << 8;
    for (uint32_t last = 0; last <= UINT8_MAX; last++)
        if (loads_as_version(series | last))
            return series | last;
    return series;
}

static int open_lane(struct programs *programs, struct lane *lane, size_t number)
{
    struct perf_state *state = programs->state;
    struct perf_tracer_bpf *bpf = lane->skeleton = perf_tracer_bpf__open();

    if (!bpf ||
        bpf_map__set_max_entries(bpf->maps.bytes_read, (uint32_t)libbpf_num_possible_cpus()))
        return programs_fail_to_load(programs);
    lane->object = bpf->obj;
    if (!number)
        state->kernel_version = find_kernel_version();
    bpf_object__set_kversion(bpf->obj, state->kernel_version);
    return 0;
}

static int set_stage(const struct bpf_map *table, uint32_t stage, const struct bpf_program *program)
{
    int fd = bpf_program__fd(program);

    return bpf_program__autoload(program) &&
           bpf_map_update_elem(bpf_map__fd(table), &stage, &fd, BPF_ANY);
}

static int link_stages(const struct perf_tracer_bpf *bpf)
{
    const struct bpf_program *const stages[CALL_STAGES][2] = {
        [STAGE_FIND_THREAD] = {bpf->progs.call_find_thread, bpf->progs.sample_find_thread},
        [STAGE_KNOWN_FRAMES] = {bpf->progs.call_known_frames, bpf->progs.sample_known_frames},
        [STAGE_NEW_FRAMES] = {bpf->progs.call_new_frames, bpf->progs.sample_new_frames},
        [STAGE_LARGE_CODE] = {bpf->progs.call_large_code, bpf->progs.sample_large_code},
        [STAGE_SEND] = {bpf->progs.call_send, bpf->progs.sample_send},
        [STAGE_SETTLE] = {bpf->progs.call_settle},
        [STAGE_PEEK] = {bpf->progs.call_peek},
    };

    for (uint32_t stage = 0; stage < CALL_STAGES; stage++)
        if (set_stage(bpf->maps.call_stages, stage, stages[stage][0]) ||
            (stage < SAMPLE_STAGES && set_stage(bpf->maps.sample_stages, stage, stages[stage][1])))
            return -1;
    return 0;
}

static void publish_switches(struct programs *programs)
{
    const struct perf_state *state = programs->state;
    struct perf_globals globals = {
        .wanted = programs->switches.settings,
        .buffer_size = state->buffers.size,
        .tid_pointer = state->tid_pointer,
        .in_pid_namespace = state->in_pid_namespace,
        .is_recording = programs->switches.recording,
        .has_bystander = programs->switches.any_bystander,
        .has_python = programs->switches.any_python,
    };

    bpf_map_update_elem(bpf_map__fd(first_of(programs)->maps.globals), &only, &globals, BPF_ANY);
}

static int start(struct programs *programs)
{
    struct perf_state *state = programs->state;
    struct perf_tracer_bpf *bpf = first_of(programs);

    state->in_pid_namespace = procfs_namespace(getpid(), "pid") != INITIAL_PID_NAMESPACE;
    if (task_trial_run(bpf_program__fd(bpf->progs.on_trial), bpf_map__fd(bpf->maps.task_trial),
                       &state->tid_pointer) ||
        perf_buffers_open(&state->buffers, programs->buffer_size, bpf_map__fd(bpf->maps.buffers),
                          bpf_map__fd(bpf->maps.bytes_read)))
        return -1;
    publish_switches(programs);
    return perf_tracer_bpf__attach(bpf) ? programs_fail_to_load(programs) : 0;
}

static int load_lane(struct programs *programs, const struct lane *lane, size_t number)
{
    struct perf_tracer_bpf *bpf = lane->skeleton;

    if (bpf_object__load(bpf->obj) || link_stages(bpf) ||
        bpf_map_update_elem(bpf_map__fd(bpf->maps.own_lane), &only, &(uint64_t){number}, BPF_ANY))
        return programs_fail_to_load(programs);
    return number ? 0 : start(programs);
}

/* A program can continue only in one that is attached in the same way. */
static bool is_own(const struct lane *lane, const char *name)
{
    return !strcmp(name, "own_lane") || (lane->singly && strstr(name, "call_") == name);
}

static void close_lane(void *skeleton)
{
    perf_tracer_bpf__destroy(skeleton);
}

static void stop(struct programs *programs)
{
    perf_buffers_close(&((struct perf_state *)programs->state)->buffers);
}

static int watch(struct programs *programs, int epoll_fd)
{
    return perf_buffers_watch(&((struct perf_state *)programs->state)->buffers, epoll_fd);
}

static uint64_t total_lost(const struct programs *programs, bool fresh)
{
    const struct perf_state *state = programs->state;
    uint64_t total = state->lost_before_drain;

    if (fresh)
        bpf_map_lookup_elem(bpf_map__fd(first_of(programs)->maps.lost_in_all), &only, &total);
    return total + state->buffers.dropped;
}

static int drain(struct programs *programs, record_visitor *visit, void *context)
{
    struct perf_state *state = programs->state;
    uint64_t until = monotonic_ns();

    state->lost_before_drain = total_lost(programs, true) - state->buffers.dropped;
    return perf_buffers_drain(&state->buffers, until, visit, context);
}

/* A system call cannot subtract, so each side has its own count. */
static void lower_heap_counter(struct programs *programs, uint32_t index)
{
    uint32_t *lowered = &((struct perf_state *)programs->state)->heap_lowered[index];

    ++*lowered;
    bpf_map_update_elem(bpf_map__fd(first_of(programs)->maps.heap_lowered), &index, lowered,
                        BPF_ANY);
}

const struct backend_operations perf_operations = {
    .needs = "Linux 4.19",
    .state_size = sizeof(struct perf_state),
    .open_lane = open_lane,
    .is_own = is_own,
    .load_lane = load_lane,
    .close_lane = close_lane,
    .stop = stop,
    .watch = watch,
    .drain = drain,
    .publish_switches = publish_switches,
    .total_lost = total_lost,
    .lower_heap_counter = lower_heap_counter,
};
