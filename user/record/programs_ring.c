/* The back end for Linux 5.10 and later: one ring buffer, and global data that both sides map. */
#include "base/error.h"
#include "record/programs_state.h"
#include "record/ring.h"
#include "target/procfs.h"

#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <tracer.skel.h>

static struct tracer_bpf *first_of(const struct programs *programs)
{
    return programs->first.skeleton;
}

static int open_lane(struct programs *programs, struct lane *lane, size_t number)
{
    struct tracer_bpf *bpf = lane->skeleton = tracer_bpf__open();
    struct stat namespace = {0};

    if (!bpf || bpf_map__set_max_entries(bpf->maps.events, (uint32_t)programs->buffer_size))
        return programs_fail_to_load(programs);
    lane->object = bpf->obj;
    stat("/proc/self/ns/pid", &namespace);
    /* In the kernel's own encoding of a device number. */
    bpf->rodata->pid_namespace_device = major(namespace.st_dev) << 20 | minor(namespace.st_dev);
    bpf->rodata->pid_namespace_inode =
        namespace.st_ino == INITIAL_PID_NAMESPACE ? 0 : namespace.st_ino;
    bpf->rodata->ring_size = programs->buffer_size;
    bpf->rodata->lane = number;
    return 0;
}

static int load_lane(struct programs *programs, const struct lane *lane, size_t number)
{
    struct tracer_bpf *bpf = lane->skeleton;

    if (number)
        return bpf_object__load(bpf->obj) ? programs_fail_to_load(programs) : 0;
    /* This attaches only the tracepoints, whose sections say where they go. */
    if (tracer_bpf__load(bpf) || tracer_bpf__attach(bpf))
        return programs_fail_to_load(programs);
    programs->known_index = &bpf->bss->known_index;
    return ring_map(programs->state, bpf_map__fd(bpf->maps.events), programs->buffer_size);
}

static bool is_own(const struct lane *lane, const char *name)
{
    (void)lane;
    return strstr(name, ".rodata");
}

static void close_lane(void *skeleton)
{
    tracer_bpf__destroy(skeleton);
}

static void stop(struct programs *programs)
{
    ring_unmap(programs->state);
}

/* Edge-triggered: otherwise a ring that is merely not empty would end every wait. */
static int watch(struct programs *programs, int epoll_fd)
{
    return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, bpf_map__fd(first_of(programs)->maps.events),
                     &(struct epoll_event){EPOLLIN | EPOLLET})
               ? fail("cannot wait on the event ring: %m")
               : 0;
}

static int drain(struct programs *programs, record_visitor *visit, void *context)
{
    return ring_drain(programs->state, visit, context);
}

static void publish_switches(struct programs *programs)
{
    struct tracer_bpf__bss *globals = first_of(programs)->bss;

    globals->settings = programs->switches.settings;
    globals->any_bystander = programs->switches.any_bystander;
    globals->any_python = programs->switches.any_python;
    __atomic_store_n(&globals->recording, programs->switches.recording, __ATOMIC_SEQ_CST);
}

static uint64_t total_lost(const struct programs *programs, bool fresh)
{
    (void)fresh;
    return __atomic_load_n(&first_of(programs)->bss->total_lost, __ATOMIC_ACQUIRE);
}

static void lower_heap_counter(struct programs *programs, uint32_t index)
{
    __atomic_fetch_sub(&first_of(programs)->bss->heap_filter[index], 1, __ATOMIC_RELAXED);
}

const struct backend_operations ring_operations = {
    .needs = "Linux 5.10 (--backend perf needs less)",
    .state_size = sizeof(struct ring),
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
